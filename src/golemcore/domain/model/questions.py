"""What a turn asks its person: an approval, or a choice."""

from dataclasses import dataclass
from datetime import datetime

from golemcore.domain.model.people import Conversation

APPROVE, DENY, ALLOW = "Approve", "Deny", "Allow such calls in this conversation"


@dataclass(frozen=True)
class Question:
    id: str
    """Made from the call and the text, so that an answer fits that exact call and no other."""
    conversation: Conversation
    turn: int
    call_id: str
    asked_of: str
    asked_at: datetime
    expires_at: datetime
    """Even if the process was down meanwhile."""
    text: str
    choices: tuple[str, ...]
    is_approval: bool
    subject: str = ""

    def shown(self) -> dict[str, object]:
        """As the command line and the HTTP API list it."""
        return {
            "id": self.id,
            "conversation": self.conversation.key,
            "person": self.asked_of,
            "asked_at": self.asked_at.isoformat(timespec="seconds"),
            "text": self.text,
            "choices": self.choices,
        }


@dataclass(frozen=True)
class Decision:
    answer: str | None
    """None when nobody answered in time."""
    by: str = ""
    note: str = ""
