"""The ways that people reach the assistant."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from golemcore.domain.model.messages import Reply
from golemcore.domain.model.people import Address

Part = TypeVar("Part")


class Service(Protocol):
    """Something that `serve` keeps running, such as a channel that takes messages in."""

    name: str

    @property
    def healthy(self) -> bool: ...

    async def run(self) -> None:
        """Work until cancelled."""

    async def close(self) -> None:
        """Called once the last replies have left."""


class Channel(Protocol[Part]):
    """A service that replies are pushed to."""

    name: str

    def parts(self, reply: Reply) -> Sequence[Part]:
        """The reply as messages that the service takes. The same reply always gives the same parts."""

    async def send(self, address: Address, part: Part) -> None:
        """Make one attempt. Raises a SendError, whose kind says whether to try again."""
