"""A coding agent that is installed on this machine, and runs with the owner's own rights."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

Effort = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class CodingResult:
    text: str
    failed: bool = False


class Coder(Protocol):
    def command(self) -> list[str]:
        """The program and its own arguments. Raises a ToolError if it is not installed."""

    async def run(self, job: str, folder: Path, effort: Effort, on_progress: Callable[[str], None]) -> CodingResult:
        """Its processes end with it, also on a timeout or when it is cancelled."""
