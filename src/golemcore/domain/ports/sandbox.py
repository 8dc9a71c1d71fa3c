"""Running a command where the kernel decides what it can reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Job:
    """A shell script and all that it may touch. Paths are the same inside the sandbox as outside."""

    script: str
    folder: Path
    timeout: float
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    network: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    programs: Sequence[str] = ()
    """When not empty, the only programs that the script may start."""


@dataclass(frozen=True)
class JobResult:
    exit_code: int
    output: str
    """Standard output and error together. Past the bound, the start and the end with a line between them."""
    timed_out: bool = False


class Sandbox(Protocol):
    async def mechanism(self) -> str | None:
        """What confines jobs on this machine, such as "bubblewrap"; None where nothing does."""

    async def run(self, job: Job) -> JobResult:
        """Run the job in its folder. On timeout or cancellation, every process that it started is killed."""
