"""Who may talk to the assistant on a channel."""

from collections.abc import Sequence

from golemcore.domain.model.people import OWNER, Person


class Allowlist:
    """An empty list admits nobody. Its first id is the owner."""

    def __init__(self, channel: str, people: Sequence[str]) -> None:
        self._channel = channel
        self._people = people

    def admit(self, user: str, name: str) -> Person | None:
        if user not in self._people:
            return None
        return Person(OWNER if user == self._people[0] else f"{self._channel}:{user}", name)
