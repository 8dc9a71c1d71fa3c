"""What the sandbox adds to a command, and what a flood of output costs. Linux only.

python benchmarks/sandbox.py
"""

import asyncio
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Awaitable
from pathlib import Path

from golemcore.adapters.outbound.sandbox.runner import MECHANISMS, ProcessSandbox
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.sandbox import Job

RUNS = 200
SERVER_MB = 160
GIGABYTE = 1_000_000_000


async def milliseconds(work: Awaitable[object]) -> float:
    start = time.perf_counter()
    await work
    return (time.perf_counter() - start) * 1000


async def bare_true() -> None:
    shell = await asyncio.create_subprocess_exec("bash", "-c", "true", stdout=asyncio.subprocess.PIPE)
    await shell.communicate()


def resident_mb(pid: int | str) -> float:
    """Of the process and all its descendants."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(resident_mb, children))


async def overhead(sandbox: ProcessSandbox, folder: Path) -> str:
    job = Job("true", folder, timeout=10)
    # In turns, so that both meet the same load.
    pairs = [(await milliseconds(bare_true()), await milliseconds(sandbox.run(job))) for _ in range(RUNS)]
    bare, confined = map(statistics.median, zip(*pairs, strict=True))
    return f"true: bare {bare:.1f} ms, sandboxed {confined:.1f} ms, added {confined - bare:.1f} ms"


async def flood(sandbox: ProcessSandbox, folder: Path, size: int) -> str:
    start = time.perf_counter()
    running = asyncio.create_task(sandbox.run(Job(f"yes | head -c {size}", folder, timeout=120)))
    peak = stall = 0.0
    while not running.done():
        stall = max(stall, await milliseconds(asyncio.sleep(0.005)) - 5)
        peak = max(peak, resident_mb(os.getpid()))
    assert running.result().exit_code == 0
    seconds = time.perf_counter() - start
    return f"{size // 10**6} MB of output: {seconds:.1f} s, peak memory {peak:.0f} MB, longest stall {stall:.1f} ms"


async def main(folder: Path) -> None:
    for mechanism in MECHANISMS:
        sandbox = ProcessSandbox(mechanism)
        try:
            print(f"{mechanism}\n  first use: {await milliseconds(sandbox.mechanism()):.0f} ms")
        except GolemError as error:
            print(error)
            continue
        print(" ", await overhead(sandbox, folder))
        for size in (GIGABYTE // 10, GIGABYTE):
            print(" ", await flood(sandbox, folder, size))


if __name__ == "__main__":
    # Stand in for the server, whose size and threads make a fork costly.
    ballast = b"x" * int((SERVER_MB - resident_mb(os.getpid())) * 2**20)
    for _ in range(4):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
