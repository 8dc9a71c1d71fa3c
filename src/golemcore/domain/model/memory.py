"""What is remembered from earlier conversations."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Passage:
    entry: int
    """Its id in the journal."""
    at: datetime
    speaker: str
    text: str
