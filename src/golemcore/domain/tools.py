"""What a tool is, and the set of them that a turn may use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from golemcore.domain.model.entries import ToolCall
from golemcore.domain.model.llm import ToolSpec
from golemcore.domain.model.turn import Turn


@dataclass(frozen=True)
class Invocation:
    turn: Turn
    call: ToolCall


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def spec(self) -> ToolSpec: ...

    def only_reads(self, arguments: Mapping[str, Any]) -> bool:
        """Whether the call may run beside others, and again after a crash."""

    async def run(self, invocation: Invocation) -> str:
        """Validate the arguments and do the work. Raises a ToolError."""


class Toolbox:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def permitted(self, turn: Turn) -> Mapping[str, Tool]:
        return self._tools

    def offered(self, turn: Turn) -> tuple[ToolSpec, ...]:
        """Always in the same order, because the provider's cache starts with them."""
        return tuple(tool.spec for tool in self.permitted(turn).values())
