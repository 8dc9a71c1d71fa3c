"""What a tool is, and the set of them that a turn may use."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Protocol

from golemcore.domain.errors import ToolError
from golemcore.domain.model.entries import LoadedTool, ToolCall, ToolsLoaded, ToolSpec
from golemcore.domain.model.turn import Turn
from golemcore.domain.recorder import Recorder

# Providers take at most 128 tools.
MOST_LOADED = 100
LONGEST_NAME = 64


@dataclass(frozen=True)
class Invocation:
    turn: Turn
    call: ToolCall


@dataclass(frozen=True)
class Output:
    text: str
    outside: bool = False
    """Someone other than the person may have written it, so it is marked as data and taints the conversation."""
    supplies_links: bool = False
    """The model could not have put its addresses there, so following them needs no approval."""
    failed: bool = False
    images: tuple[bytes, ...] = ()


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def spec(self) -> ToolSpec: ...

    def only_reads(self, arguments: Mapping[str, Any]) -> bool:
        """Whether the call may run beside others, and again after a crash."""

    async def run(self, invocation: Invocation) -> Output:
        """Validate the arguments, ask for any approval before any effect, and do the work. Raises a ToolError."""


class ToolServers(Protocol):
    """Tools that come and go with a server of their own."""

    async def names(self, turn: Turn) -> Sequence[str]:
        """The servers that this turn may search, without starting any."""

    async def tools(self, turn: Turn, server: str) -> Sequence[Tool]:
        """Raises a ToolError where the server is down, or not for this turn."""


class Toolbox:
    """Everyday tools go into every request. The others cost nothing until they are loaded, and then stay."""

    def __init__(
        self,
        everyday: Iterable[Tool],
        on_demand: Iterable[Tool],
        for_runs: Iterable[Tool],
        servers: ToolServers,
        recorder: Recorder,
        allowed: Collection[str],
    ) -> None:
        self._allowed = allowed
        self._servers = servers
        self._recorder = recorder
        self.everyday = {tool.name: tool for tool in everyday if self._allows(tool.name)}
        self.on_demand = {tool.name: tool for tool in on_demand if self._allows(tool.name)}
        self._for_runs = {tool.name: tool for tool in for_runs}

    def permitted(self, turn: Turn) -> dict[str, Tool]:
        """Our own tools. An unattended run's brief adds some, and takes others away."""
        if not (brief := turn.brief):
            return self.everyday | self.on_demand
        usual = {name: tool for name, tool in (self.everyday | self.on_demand).items() if name not in brief.without}
        return usual | {name: tool for name, tool in (self.on_demand | self._for_runs).items() if name in brief.tools}

    def offered(self, turn: Turn) -> tuple[ToolSpec, ...]:
        """Always in the same order, because the provider's cache starts with them."""
        at_hand = (*self.everyday, *(turn.brief.tools if turn.brief else ()))
        ours = (tool.spec for name, tool in self.permitted(turn).items() if name in at_hand)
        return (*ours, *(tool.spec for tool in turn.transcript.tools))

    def loadable(self, turn: Turn) -> dict[str, Tool]:
        at_hand = turn.brief.tools if turn.brief else ()
        return {name: t for name, t in self.permitted(turn).items() if name in self.on_demand and name not in at_hand}

    async def find(self, turn: Turn, name: str) -> Tool:
        """A permitted tool by its name, whether or not it is loaded."""
        if tool := self.permitted(turn).get(name):
            return tool
        known = [loaded for loaded in turn.transcript.tools if loaded.server and loaded.spec.name == name]
        candidates, failures = (known, []) if known else await self.unloaded(turn)
        for loaded in candidates:
            if loaded.spec.name == name and loaded.server:
                for tool in await self._served(turn, loaded.server):
                    if tool.name == loaded.original:
                        return tool
        ours = ", ".join(self.permitted(turn))
        raise ToolError(" ".join([f"There is no tool named {name!r}. Use one of: {ours}.", *failures]))

    async def unloaded(self, turn: Turn) -> tuple[list[LoadedTool], list[str]]:
        """All that could still be loaded, and why any server is missing from that."""
        loaded = {tool.spec.name for tool in turn.transcript.tools}
        found = [LoadedTool(tool.spec) for name, tool in self.loadable(turn).items() if name not in loaded]
        failures = []
        servers = await self._servers.names(turn)
        # Side by side, so that slow servers do not add up.
        listings = [asyncio.ensure_future(self._served(turn, server)) for server in servers]
        await asyncio.gather(*listings, return_exceptions=True)
        for server, listing in zip(servers, listings, strict=True):
            try:
                found += self._named(turn, server, listing.result(), found)
            except ToolError as error:
                failures.append(str(error))
        return found, failures

    async def unloaded_of(self, turn: Turn, server: str) -> list[LoadedTool]:
        return self._named(turn, server, await self._served(turn, server), ())

    def _named(self, turn: Turn, server: str, tools: Sequence[Tool], beside: Sequence[LoadedTool]) -> list[LoadedTool]:
        """A server's tools, each under a name that providers take and that no other tool has."""
        loaded = {(tool.server, tool.original) for tool in turn.transcript.tools}
        taken = {
            *self.everyday,
            *self.on_demand,
            *self._for_runs,
            *(tool.spec.name for tool in (*turn.transcript.tools, *beside)),
        }
        found = []
        for tool in tools:
            if (server, tool.name) not in loaded:
                taken.add(name := _free_name(tool.name, server, taken))
                found.append(LoadedTool(replace(tool.spec, name=name), server, tool.name))
        return found

    async def load(self, turn: Turn, tools: Sequence[LoadedTool]) -> Sequence[LoadedTool]:
        """Returns those that there was room for."""
        if tools := tools[: MOST_LOADED - len(turn.transcript.tools)]:
            await self._recorder.record(turn, ToolsLoaded(tuple(tools)))
        return tools

    async def load_mentioned(self, turn: Turn, text: str) -> None:
        """Load the tools that a skill names in backticks, which spares the model a step."""
        loaded = {tool.spec.name for tool in turn.transcript.tools}
        named = (tool for name, tool in self.loadable(turn).items() if f"`{name}`" in text and name not in loaded)
        await self.load(turn, [LoadedTool(tool.spec) for tool in named])

    async def _served(self, turn: Turn, server: str) -> list[Tool]:
        return [tool for tool in await self._servers.tools(turn, server) if self._allows(tool.name, server)]

    def _allows(self, *names: str) -> bool:
        return not self._allowed or any(name in self._allowed for name in names)


def _free_name(name: str, server: str, taken: Collection[str]) -> str:
    numbered = (f"{server}{number}_{name}" for number in range(2, len(taken) + 3))
    spellings = chain([name, f"{server}_{name}"], numbered)
    # Gemini also wants a letter or an underscore first.
    safe = (re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", spelling)[:LONGEST_NAME] for spelling in spellings)
    return next((spelling for spelling in safe if spelling and spelling not in taken), f"tool_{len(taken)}")
