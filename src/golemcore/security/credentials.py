"""Stored secrets that a command can be given by name, without the model ever seeing them."""

from collections.abc import Collection, Mapping

from golemcore.domain.errors import ToolError
from golemcore.domain.model.turn import Turn
from golemcore.security.grants import Grants
from golemcore.security.secrets import Secrets


class Credentials:
    def __init__(
        self, offered: Collection[str], variables: Mapping[str, str], grants: Grants, secrets: Secrets
    ) -> None:
        self._values = {name: variables[name] for name in offered if name in variables}
        self._grants = grants
        for value in self._values.values():
            secrets.add(value)

    def names(self, turn: Turn) -> list[str]:
        return [name for name in self._values if self._grants.has(turn, f"secret:{name}")]

    async def value(self, turn: Turn, name: str) -> str:
        self._grants.require(turn, f"secret:{name}")
        if name not in self._values:
            raise ToolError(
                f"No secret named {name!r} is on offer. The owner can set it and list it in SHELL_CREDENTIALS."
            )
        return self._values[name]
