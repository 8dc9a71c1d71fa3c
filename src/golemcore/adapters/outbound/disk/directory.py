"""An open folder, whose entries are reached without ever following a link.

Holding the folder open means that a command which swaps a link into the path cannot redirect us. Windows has no such
handles, so there each step is checked and then taken by name.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, Self
from uuid import uuid4

HAS_HANDLES = os.open in os.supports_dir_fd
# Without O_NONBLOCK, opening a FIFO waits for its other end.
_CAREFULLY = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_NOCTTY", "O_BINARY"))
# O_PATH passes through folders that we may enter but not list.
_PASSING = getattr(os, "O_PATH", os.O_RDONLY) | getattr(os, "O_DIRECTORY", 0) | _CAREFULLY
_JUNCTION = 0xA0000003


def is_link(status: os.stat_result) -> bool:
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def is_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and not is_link(status)


def is_file(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode)


class Directory:
    def __init__(self, path: Path, handle: int | None) -> None:
        self.path = path
        self._handle = handle

    @classmethod
    def at(cls, path: Path, *, create: bool = False) -> "Directory":
        folder = Directory(Path(path.anchor), os.open(path.anchor, _PASSING) if HAS_HANDLES else None)
        for name in path.parts[1:]:
            with folder as parent:
                if create and not parent.has(name):
                    with suppress(FileExistsError):
                        parent.make_folder(name)
                folder = parent.enter(name)
        return folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._handle is not None:
            os.close(self._handle)

    def enter(self, name: str) -> "Directory":
        if not is_folder(status := self.status(name)):
            raise _refusal(errno.ELOOP if is_link(status) else errno.ENOTDIR)
        return Directory(self.path / name, os.open(name, _PASSING, dir_fd=self._handle) if HAS_HANDLES else None)

    def status(self, name: str) -> os.stat_result:
        return os.stat(self._address(name), dir_fd=self._handle, follow_symlinks=False)

    def has(self, name: str) -> bool:
        try:
            self.status(name)
        except FileNotFoundError:
            return False
        return True

    def entries(self) -> Iterator[tuple[str, os.stat_result]]:
        with ExitStack() as stack:
            source: Path | int = self.path
            if self._handle is not None:
                source = os.open(".", os.O_RDONLY, dir_fd=self._handle)
                stack.callback(os.close, source)
            for entry in stack.enter_context(os.scandir(source)):
                with suppress(FileNotFoundError):
                    yield entry.name, entry.stat(follow_symlinks=False)

    def open(self, name: str, flags: int = os.O_RDONLY, mode: int = 0o666) -> BinaryIO:
        """Only an ordinary file. It is checked before, as opening a device has effects, and after, against a swap."""
        with suppress(FileNotFoundError):
            if flags & os.O_EXCL and self.has(name):
                raise _refusal(errno.EEXIST)
            _require_file(self.status(name))
        handle = os.open(self._address(name), flags | _CAREFULLY, mode, dir_fd=self._handle)
        try:
            _require_file(os.fstat(handle))
        except OSError:
            os.close(handle)
            raise
        return os.fdopen(handle, "r+b") if flags & os.O_RDWR else os.fdopen(handle, "rb")

    @contextmanager
    def create(self, name: str, mode: int | None = None) -> Iterator[BinaryIO]:
        """A new file, which is removed again if it cannot be written in full."""
        file = self.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        try:
            with file:
                yield file
                if mode is not None:
                    os.chmod(file.fileno() if HAS_HANDLES else self.path / name, mode & 0o777)  # noqa: PTH101
        except BaseException:
            self.remove(name)
            raise

    def replace(self, name: str, source: BinaryIO) -> None:
        """All at once or not at all, and with the mode of the file that was there."""
        mode = _require_file(self.status(name)).st_mode if self.has(name) else None
        draft = f".{uuid4().hex}.tmp"
        with self.create(draft, mode) as file:
            shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(file.fileno())
        try:
            os.replace(self._address(draft), self._address(name), src_dir_fd=self._handle, dst_dir_fd=self._handle)
        except OSError:
            self.remove(draft)
            raise

    def make_folder(self, name: str, mode: int = 0o777) -> None:
        os.mkdir(self._address(name), mode, dir_fd=self._handle)

    def set_time(self, name: str, time: float) -> None:
        os.utime(self._address(name), (time, time), dir_fd=self._handle, follow_symlinks=not HAS_HANDLES)

    def remove(self, name: str) -> None:
        if is_folder(self.status(name)):
            shutil.rmtree(self._address(name), dir_fd=self._handle)
        else:
            os.unlink(self._address(name), dir_fd=self._handle)

    def copy(self, name: str, into: "Directory", new_name: str) -> None:
        """A file, a link as a link, or a whole folder without its pipes and devices. It never overwrites."""
        status = self.status(name)
        if is_link(status):
            target = os.readlink(self._address(name), dir_fd=self._handle)
            os.symlink(target, into._address(new_name), dir_fd=into._handle)
        elif is_folder(status):
            into.make_folder(new_name, status.st_mode & 0o777 | 0o700)
            with self.enter(name) as source, into.enter(new_name) as destination:
                for child, _ in source.entries():
                    source.copy(child, destination, child)
        elif is_file(status):
            with self.open(name) as original, into.create(new_name, status.st_mode) as copy:
                shutil.copyfileobj(original, copy)
            into.set_time(new_name, status.st_mtime)

    def _address(self, name: str) -> str | Path:
        return self.path / name if self._handle is None else name


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    with Directory.at(path.parent) as folder, folder.open(path.name) as file:
        yield file


def spellings(name: str) -> Iterator[str]:
    """`a.txt`, `a (2).txt`, `a (3).txt` and so on."""
    yield name
    path = Path(name)
    for number in count(2):
        yield f"{path.stem} ({number}){path.suffix}"


def _require_file(status: os.stat_result) -> os.stat_result:
    if not is_file(status):
        raise _refusal(errno.ELOOP if is_link(status) else errno.EISDIR if is_folder(status) else errno.ENXIO)
    return status


def _refusal(code: int) -> OSError:
    return OSError(code, os.strerror(code))
