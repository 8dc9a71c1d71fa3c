"""Stored secrets that a command can be given by name, without the model ever seeing them."""

from collections.abc import Collection, Mapping

from golemcore.domain.errors import ToolError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.variables import SkillVariables
from golemcore.security.grants import Grants
from golemcore.security.secrets import Secrets


class Credentials:
    """On offer are those that the owner lists, and those that the active skill declares."""

    def __init__(
        self,
        offered: Collection[str],
        environment: Mapping[str, str],
        library: SkillLibrary,
        variables: SkillVariables,
        grants: Grants,
        secrets: Secrets,
    ) -> None:
        self._offered = [name for name in offered if name in environment]
        self._environment = environment
        self._library = library
        self._variables = variables
        self._grants = grants
        self._secrets = secrets
        for name in self._offered:
            secrets.add(environment[name])

    def names(self, turn: Turn) -> list[str]:
        return [name for name in self._offered if self._grants.has(turn, f"secret:{name}")]

    async def value(self, turn: Turn, name: str) -> str:
        skill = (await self._library.skills()).get(turn.transcript.skill or "")
        declared = (await self._variables.of(skill, turn.conversation.owner)).get(name) if skill else None
        if not (declared and declared.own):
            self._grants.require(turn, f"secret:{name}")
        if declared and declared.text:
            return declared.text
        if name not in self._environment or name not in (*self._offered, *(skill.requires.env if skill else ())):
            raise ToolError(f"No secret named {name!r} is on offer. The owner can list one in SHELL_CREDENTIALS.")
        self._secrets.add(self._environment[name])
        return self._environment[name]
