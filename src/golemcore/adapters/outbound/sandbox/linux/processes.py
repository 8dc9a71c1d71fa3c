"""The job's processes. The warden adopts orphans, so they are exactly its descendants, whatever session they are in."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

KILL_SECONDS = 3
"""A process that is stuck in the kernel dies only when it gets out, which is not worth waiting for."""


def descendants() -> Iterator[int]:
    waiting = _children(os.getpid())
    while waiting:
        pid = waiting.pop()
        yield pid
        waiting += _children(pid)


def threads(pid: int) -> list[Path]:
    try:
        return list(Path(f"/proc/{pid}/task").iterdir())
    except OSError:
        return []


def is_ours(pid: int) -> bool:
    """Whether the process or thread is the job's."""
    with suppress(OSError):
        while pid > 1:
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
            if pid == os.getpid():
                return True
    return False


def reap(sparing: int) -> None:
    """Collect the orphans that have ended, so that they do not count as processes."""
    for pid in _children(os.getpid()):
        if pid != sparing:
            os.waitpid(pid, os.WNOHANG)


def kill_all() -> None:
    """Kill our children until none is left; theirs become ours as they die.

    The number of an unreaped child cannot pass to a stranger. Its whole group goes at once, which no fork can outrun.
    """
    deadline = time.monotonic() + KILL_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            for pid in _children(os.getpid()):
                with suppress(ProcessLookupError):
                    if (group := os.getpgid(pid)) != os.getpgrp():
                        os.killpg(group, signal.SIGKILL)
                    os.kill(pid, signal.SIGKILL)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            time.sleep(0.0002)


def _children(pid: int) -> list[int]:
    children: list[int] = []
    for thread in threads(pid):
        with suppress(OSError):
            children += map(int, (thread / "children").read_bytes().split())
    return children
