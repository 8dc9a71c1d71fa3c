"""Waiting for, and ending, a child that runs outside the sandbox."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress


async def happens(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()


async def kill_group(leader: int) -> None:
    if sys.platform == "win32":
        await asyncio.to_thread(subprocess.run, ["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
