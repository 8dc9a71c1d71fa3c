"""The tools of MCP servers, from `config.yaml` or from a skill's header, as tools of our own."""

import json
import mimetypes
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from golemcore.domain.errors import ToolError
from golemcore.domain.model.entries import ToolSpec
from golemcore.domain.model.people import OWNER
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.mcp import McpClient, McpServer, McpTool
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.tools import Invocation, Output
from golemcore.domain.variables import SkillVariables
from golemcore.security.grants import Grants
from golemcore.security.policy import Asks, Need, Policy
from golemcore.security.secrets import Secrets
from golemcore.security.unicode import reveal
from golemcore.settings import Mcp, McpDeclaration

LONGEST_DESCRIPTION = 1024

Keep = Callable[[Invocation, str, bytes], Awaitable[str]]
"""Saves outside content, under a name with this ending, where the turn's tools can read it. Returns the path."""


@dataclass(frozen=True)
class ServedTool:
    server: McpServer
    tool: McpTool
    client: McpClient
    policy: Policy
    keep: Keep

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, reveal(self.tool.description)[:LONGEST_DESCRIPTION], self.tool.parameters)

    def only_reads(self, arguments: Mapping[str, Any]) -> bool:
        return self.tool.read_only

    async def run(self, invocation: Invocation) -> Output:
        arguments = invocation.call.arguments
        if self.tool.open_world or not self.tool.read_only:
            asks = Asks.WHEN_STRICT if self.tool.destructive else Asks.AFTER_OUTSIDE_CONTENT
            need = Need(f"call `{invocation.call.name}` on the MCP server `{self.server.name}`", asks)
            await self.policy.require(invocation, json.dumps(arguments, ensure_ascii=False, indent=2), need)
        result = await self.client.call(self.server, self.name, arguments)
        saved = [
            await self.keep(invocation, mimetypes.guess_extension(kind) or ".bin", data) for kind, data in result.files
        ]
        text = "\n".join([result.text, *(f"[Saved as {path}]" for path in saved)]).strip()
        images = tuple(data for kind, data in result.files if kind.startswith("image/"))
        return Output(text, outside=True, supplies_links=not result.failed, failed=result.failed, images=images)


class McpServers:
    """Servers belong to the owner. Anyone else needs the grant `mcp:NAME`."""

    def __init__(
        self,
        settings: Mcp,
        variables: Mapping[str, str],
        library: SkillLibrary,
        skill_variables: SkillVariables,
        client: McpClient,
        grants: Grants,
        policy: Policy,
        secrets: Secrets,
        keep: Keep,
    ) -> None:
        self._settings = settings
        self._variables = variables
        self._library = library
        self._skill_variables = skill_variables
        self._client = client
        self._grants = grants
        self._policy = policy
        self._secrets = secrets
        self._keep = keep

    def configured(self, turn: Turn) -> list[str]:
        names = self._settings.servers if self._settings.enabled else ()
        return [name for name in names if self._grants.has(turn, f"mcp:{name}")]

    async def of_skill(self, turn: Turn) -> str | None:
        name = turn.transcript.skill if self._settings.enabled else None
        skill = (await self._library.skills()).get(name) if name else None
        return skill.name if skill and skill.mcp else None

    async def names(self, turn: Turn) -> Sequence[str]:
        return list(dict.fromkeys(filter(None, [await self.of_skill(turn), *self.configured(turn)])))

    async def tools(self, turn: Turn, server: str) -> Sequence[ServedTool]:
        self._grants.require(turn, f"mcp:{server}")
        skill = (await self._library.skills()).get(server)
        declared = self._settings.servers.get(server) or (skill.mcp if skill else None)
        if not declared or not self._settings.enabled:
            raise ToolError(f"The MCP server {server} is no longer set up, so its tools are gone.")
        if skill and declared is skill.mcp:
            # A server runs outside the sandbox, so nobody but the owner chooses what goes into its command.
            values = await self._skill_variables.of(skill, OWNER)
            own = {name: value.text for name, value in values.items() if value.text is not None}
            target = self._resolved(server, declared, {**self._variables, **own}, skill.path.parent)
        else:
            target = self._resolved(server, declared, self._variables, None)
        listed = await self._client.tools(target)
        return [ServedTool(target, tool, self._client, self._policy, self._keep) for tool in listed]

    def _resolved(
        self, name: str, declared: McpDeclaration, variables: Mapping[str, str], folder: Path | None
    ) -> McpServer:
        def value_of(reference: re.Match[str]) -> str:
            if reference[1] not in variables:
                raise ToolError(f"The MCP server {name} needs {reference[1]}, which the owner has not set.")
            return variables[reference[1]]

        def filled(text: str) -> str:
            return re.sub(r"\$\{(\w+)\}", value_of, text.replace("{baseDir}", str(folder)) if folder else text)

        environment = tuple((key, filled(value)) for key, value in declared.env.items())
        headers = tuple((key, filled(value)) for key, value in declared.headers.items())
        for key, value in (*environment, *headers):
            self._secrets.notice(key.replace("-", "_").replace("Authorization", "TOKEN"), value.removeprefix("Bearer "))
        return McpServer(
            name,
            tuple(map(filled, declared.words)),
            filled(declared.url) if declared.url else None,
            environment,
            headers,
            folder,
            declared.startup_timeout,
            declared.idle_timeout * 60,
            declared.call_timeout,
        )
