"""What belongs to the owner reaches others only by the owner's grant, and never by their own approval."""

from collections.abc import Mapping, Sequence

from golemcore.domain.errors import ToolError
from golemcore.domain.model.people import OWNER
from golemcore.domain.model.turn import Turn


class Grants:
    """A grant is `network`, or a kind and a name, such as `mount:notes`.

    It goes to whoever owns the conversation. In a group that is the group even when the owner speaks, because
    everyone there reads the answers and writes the history.
    """

    def __init__(self, granted: Mapping[str, Sequence[str]]) -> None:
        self._granted = granted

    def has(self, turn: Turn, grant: str) -> bool:
        return turn.conversation.owner == OWNER or grant in self._granted.get(turn.conversation.owner, ())

    def require(self, turn: Turn, grant: str) -> None:
        if not self.has(turn, grant):
            raise ToolError(
                f"That needs `{grant}`, which only the owner can grant to {turn.conversation.owner}, "
                "in BOT_SECURITY_GRANTS. Tell the person, and do not try another way."
            )
