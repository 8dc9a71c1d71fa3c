"""Commands, run where the kernel confines them."""

from typing import Annotated

from pydantic import Field

from golemcore.domain.errors import ToolError
from golemcore.domain.ports.sandbox import Job, Sandbox
from golemcore.domain.tools import Invocation
from golemcore.security.folders import Folders
from golemcore.settings import Shell


async def shell(
    invocation: Invocation,
    command: str,
    timeout: Annotated[float | None, Field(gt=0, description="Seconds")] = None,
    *,
    sandbox: Sandbox,
    folders: Folders,
    settings: Shell,
) -> str:
    """Run a bash command in your folder. It is read-only and offline."""
    if not await sandbox.mechanism():
        raise ToolError("This machine has no sandbox, so commands do not run. Use the filesystem tool.")
    seconds = min(timeout or settings.default_timeout, settings.max_timeout)
    result = await sandbox.run(Job(command, folders.home(invocation.turn), seconds))
    if result.timed_out:
        raise ToolError(f"The command was killed after {seconds:g} s. Its output so far:\n{result.output}")
    return result.output + (f"\n[exit code {result.exit_code}]" if result.exit_code else "")
