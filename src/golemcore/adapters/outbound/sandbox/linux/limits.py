"""Caps on a job: the kernel's for each process, and the warden's for the job as a whole."""

import os
import resource
import time
from contextlib import suppress
from pathlib import Path

from golemcore.adapters.outbound.sandbox.linux import processes
from golemcore.adapters.outbound.sandbox.plan import MB, Limits
from golemcore.domain.errors import GolemError

SIZE_SECONDS = 0.25
"""Measuring memory and scratch files costs more than counting processes, so it is done less often."""
BLOCK_BYTES = 4096


def resource_limits(limits: Limits) -> dict[int, int]:
    # RLIMIT_NPROC counts all of the user's threads and exempts root, so it only backs up the meter.
    running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    wanted = {
        # Not RLIMIT_AS, as Node, Go and Java reserve far more addresses than they use.
        resource.RLIMIT_DATA: limits.memory_bytes,
        resource.RLIMIT_FSIZE: limits.file_bytes,
        resource.RLIMIT_NPROC: running + 2 * limits.processes + 256,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in wanted.items():
        if (hard := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
            wanted[kind] = min(most, hard)
    return wanted


class Meter:
    def __init__(self, limits: Limits, scratch: Path | None, own_processes: int) -> None:
        if not Path("/proc/thread-self/children").exists():
            raise GolemError("this kernel does not list a process's children (CONFIG_PROC_CHILDREN)")
        self._limits = limits
        self._scratch = scratch
        self._own_processes = own_processes
        self._next_sizing = time.monotonic() + SIZE_SECONDS

    def excess(self) -> str | None:
        """What the job has too much of, if anything."""
        pids, threads = [], -self._own_processes
        for pid in processes.descendants():
            pids.append(pid)
            threads += len(processes.threads(pid))
            if threads > self._limits.processes:
                return f"more than {self._limits.processes} processes and threads"
        if time.monotonic() < self._next_sizing:
            return None
        if _memory_exceeds(pids, self._limits.memory_bytes):
            return f"more than {self._limits.memory_bytes // MB} MB of memory"
        if self._scratch and _files_exceed(self._scratch, self._limits.file_bytes):
            return f"more than {self._limits.file_bytes // MB} MB in TMPDIR"
        self._next_sizing = time.monotonic() + SIZE_SECONDS
        return None


def _memory_exceeds(pids: list[int], limit: int) -> bool:
    # The resident size is cheap to read, but counts a page once for each process that shares it.
    resident = {pid: _memory(pid, "status", (b"RssAnon:", b"RssShmem:")) for pid in pids}
    if sum(resident.values()) <= limit:
        return False
    return (
        sum(_memory(pid, "smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:"), size) for pid, size in resident.items()) > limit
    )


def _memory(pid: int, file: str, fields: tuple[bytes, ...], if_forbidden: int = 0) -> int:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_bytes().splitlines()
    except OSError as error:
        return if_forbidden if isinstance(error, PermissionError) else 0
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(fields))


def _files_exceed(folder: Path, limit: int) -> bool:
    total, waiting = 0, [str(folder)]
    while waiting and total <= limit:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                total += max(entry.stat(follow_symlinks=False).st_blocks * 512, BLOCK_BYTES)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return total > limit
