from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Schedule:
    id: str
    owner: str
    due: datetime | None
