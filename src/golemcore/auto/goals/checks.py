"""Runs a task's check, as the shell tool would run a command that asks for nothing."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from golemcore.auto.goals.model import Task
from golemcore.domain.errors import ToolError
from golemcore.domain.tools import Invocation, Output, Toolbox
from golemcore.security.folders import Folders

LARGEST_WATCHED = 10_000_000

RunCommand = Callable[[Invocation, str], Awaitable[Output]]


@dataclass(frozen=True)
class Verdict:
    task: Task
    """With what the check has shown noted on it."""
    output: Output
    changed: tuple[str, ...] = ()
    """Files that the check names, and that have changed since it failed. One of them may be the test itself."""

    @property
    def passed(self) -> bool:
        return not self.output.failed

    @property
    def caveat(self) -> str:
        return f" (Changed after the check failed: {', '.join(self.changed)}.)" if self.changed else ""


class Checks:
    def __init__(self, run_command: RunCommand, folders: Folders, toolbox: Callable[[], Toolbox]) -> None:
        self._run_command = run_command
        self._folders = folders
        self._toolbox = toolbox

    def require_shell(self, invocation: Invocation) -> None:
        if "shell" not in self._toolbox().permitted(invocation.turn):
            raise ToolError("A check is a shell command, and the owner has turned the shell off.")

    async def run(self, invocation: Invocation, task: Task) -> Verdict:
        self.require_shell(invocation)
        output = await self._run_command(invocation, task.check)
        files = await asyncio.to_thread(self._digests, invocation, task.check)
        if output.failed:
            return Verdict(
                replace(task, check_failed=True, files_at_failure=task.files_at_failure or tuple(files.items())), output
            )
        return Verdict(task, output, tuple(name for name, digest in task.files_at_failure if files.get(name) != digest))

    def _digests(self, invocation: Invocation, check: str) -> dict[str, str]:
        reach, digests = self._folders.reach(invocation.turn), {}
        for word in dict.fromkeys(re.findall(r"[\w./-]+", check)):
            try:
                path: Path = reach.locate(word)
                if path.is_file() and path.stat().st_size < LARGEST_WATCHED:
                    digests[word] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
            except (ToolError, OSError):
                continue
        return digests
