"""The record of what tools did, and of who allowed it."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class AuditLine:
    at: datetime
    conversation: str
    person: str
    tool: str
    detail: str
    result: str
