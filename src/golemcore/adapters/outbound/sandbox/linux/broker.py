"""Answers the system calls that Landlock does not cover and a filter alone cannot judge.

A change of attributes is made here, on the very file that was checked. If the call went ahead instead, the job could
swap the path in between. Only calls that are judged by plain numbers go ahead.
"""

import ctypes
import errno
import fcntl
import os
import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from golemcore.adapters.outbound.sandbox.linux import kernel, policy, processes, syscalls
from golemcore.adapters.outbound.sandbox.view import Access, View

RECEIVE, SEND, GO_AHEAD = 0xC0502100, 0xC0182101, 1
QUESTION = struct.Struct("QIIiIQ6Q")
ANSWER = struct.Struct("QqiI")
AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH = -100, 0x100, 0x1000
PATH_MAX, TWO_TIMESPECS = 4096, 32


@dataclass(frozen=True)
class Caller:
    pid: int

    def read(self, address: int, size: int) -> bytes:
        with Path(f"/proc/{self.pid}/mem").open("rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def locate(self, folder: int, address: int, flags: int) -> int:
        """Open the file that the caller means by a folder's descriptor and a path, either of which may be absent."""
        start = f"/proc/{self.pid}/cwd" if _int(folder) == AT_FDCWD else f"/proc/{self.pid}/fd/{_int(folder)}"
        path = os.fsdecode(self.read(address, PATH_MAX).partition(b"\0")[0]) if address else ""
        if not path:
            if address and not flags & AT_EMPTY_PATH:
                raise OSError(errno.ENOENT, "empty path")
            return os.open(start, os.O_PATH)
        if path.startswith("/proc/self/"):
            path = path.replace("self", str(self.pid), 1)
        return os.open(Path(start, path), os.O_PATH | (os.O_NOFOLLOW if flags & AT_SYMLINK_NOFOLLOW else 0))


class Broker:
    def __init__(self, listener: int, view: View, loaders: Collection[Path]) -> None:
        self.listener = listener
        self._view = view
        self._loaders = loaders
        self._names = {number: name for name, number in syscalls.numbers().items()}

    def answer(self) -> None:
        with suppress(FileNotFoundError):  # The caller was interrupted or killed meanwhile.
            key, pid, _, number, _, _, *arguments = QUESTION.unpack(
                fcntl.ioctl(self.listener, RECEIVE, bytes(QUESTION.size))
            )
            error, flags = self._decide(Caller(pid), self._names[number], arguments)
            fcntl.ioctl(self.listener, SEND, ANSWER.pack(key, 0, -error, flags))

    def _decide(self, caller: Caller, call: str, arguments: Sequence[int]) -> tuple[int, int]:
        try:
            if call not in policy.ATTRIBUTES:
                return (0, GO_AHEAD) if self._permits(caller, call, arguments) else (errno.EPERM, 0)
            self._change_attributes(caller, call, arguments)
        except OSError as error:
            return error.errno or errno.EPERM, 0
        except OverflowError:
            return errno.EFAULT, 0
        return 0, 0

    def _permits(self, caller: Caller, call: str, arguments: Sequence[int]) -> bool:
        if call == "mmap":
            # Started as a program in its own right, the loader would run any file that it can read.
            return Path(f"/proc/{caller.pid}/exe").readlink() not in self._loaders
        target = _int(arguments[1 if call in policy.PRIORITIES else 0])
        if target < -1:
            return any(os.getpgid(pid) == -target for pid in processes.descendants())
        return target == 0 or processes.is_ours(target)

    def _change_attributes(self, caller: Caller, call: str, arguments: Sequence[int]) -> None:
        folder, address, flags, values = _in_one_form(call, arguments)
        with self._writable(caller.locate(folder, address, flags)) as file:
            if "chmod" in call:
                file.chmod(values[0] & 0o7777)
            elif "chown" in call:
                # The job has no capabilities, so it may only name the owners that the file has.
                status = file.stat()
                if _int(values[0]) not in (-1, status.st_uid) or _int(values[1]) not in (-1, status.st_gid):
                    raise OSError(errno.EPERM, "not the present owner")
            else:
                times = caller.read(values[0], TWO_TIMESPECS).ljust(TWO_TIMESPECS, b"\0") if values[0] else None
                kernel.call("utimensat", AT_FDCWD, bytes(file), times, 0)

    @contextmanager
    def _writable(self, descriptor: int) -> Iterator[Path]:
        try:
            file = Path(f"/proc/self/fd/{descriptor}")
            if self._view.access(file.readlink()) is not Access.WRITE:
                raise OSError(errno.EACCES, "not writable")
            yield file
        finally:
            os.close(descriptor)


def _in_one_form(call: str, arguments: Sequence[int]) -> tuple[int, int, int, Sequence[int]]:
    """The folder's descriptor, the path's address, the flags and the new values."""
    first, second = arguments[:2]
    match call:
        case "chmod" | "chown":
            return AT_FDCWD, first, 0, arguments[1:]
        case "lchown":
            return AT_FDCWD, first, AT_SYMLINK_NOFOLLOW, arguments[1:]
        case "fchmod" | "fchown":
            return first, 0, 0, arguments[1:]
        case "fchmodat":
            return first, second, 0, arguments[2:]
        case "fchownat":
            return first, second, arguments[4], arguments[2:]
        case _:
            return first, second, arguments[3], arguments[2:]


def _int(register: int) -> int:
    return ctypes.c_int(register).value
