"""Runs a job where nothing can confine it, with the same environment, timeout and output bound."""

import asyncio
import subprocess
import tempfile

from golemcore.adapters.outbound.sandbox.output import DRAIN_SECONDS, BoundedOutput
from golemcore.adapters.outbound.sandbox.plan import KILLED, Plan
from golemcore.adapters.processes import happens, kill_group
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.sandbox import JobResult


class Watcher(asyncio.SubprocessProtocol):
    """Tells the shell's exit from the end of its output, which a child may hold open."""

    def __init__(self, output_bytes: int) -> None:
        self.output = BoundedOutput(output_bytes)
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output.add(data)

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_unconfined(plan: Plan) -> JobResult:
    watcher = Watcher(plan.limits.output_bytes)
    with tempfile.TemporaryDirectory(prefix="golemcore-job-", ignore_cleanup_errors=True) as scratch:
        starting = asyncio.create_task(_start(plan, scratch, watcher))
        try:
            # Cancelled halfway, asyncio would kill the shell and leave its children.
            await asyncio.shield(starting)
            in_time = await happens(watcher.exited, plan.timeout)
        finally:
            shell = await starting
            await kill_group(shell.get_pid())
            await happens(watcher.drained, DRAIN_SECONDS)
            shell.close()
    code = shell.get_returncode()
    if code is None or not in_time:
        return JobResult(KILLED, watcher.output.text(), timed_out=True)
    return JobResult(code if code >= 0 else 128 - code, watcher.output.text())


async def _start(plan: Plan, scratch: str, watcher: Watcher) -> asyncio.SubprocessTransport:
    *shell, script = plan.command
    # bash counts a file's size in KB, and sh in half KB.
    blocks = plan.limits.file_bytes // (1024 if "--norc" in shell else 512)
    caps = f"{{ ulimit -c 0; ulimit -f {blocks}; ulimit -d {plan.limits.memory_bytes // 1024}; }} 2> /dev/null; "
    try:
        transport, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: watcher,
            *shell,
            caps + script,
            cwd=plan.folder,
            env={**plan.environment, "TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise GolemError(f"The command could not start: {error}") from error
    return transport
