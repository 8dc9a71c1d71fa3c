"""The Files port on the local disk."""

import asyncio
import errno
import os
import re
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import timedelta
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from uuid import uuid4

from golemcore.adapters.outbound.disk import search
from golemcore.adapters.outbound.disk import text as texts
from golemcore.adapters.outbound.disk.directory import Directory, is_file, opened, spellings
from golemcore.adapters.outbound.disk.history import History, size_to_keep
from golemcore.domain.errors import ToolError
from golemcore.domain.model.people import folder_name
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.files import Findings, Page, Undo, Visible

P = ParamSpec("P")
T = TypeVar("T")

CHUNK = 1 << 20
ADVICE = {
    errno.ENOENT: "There is no such file or folder. Find it with list_directory or search.",
    errno.EISDIR: "That is a folder. See inside it with list_directory, or name a file.",
    errno.ENOTDIR: "That path has a file where a folder should be. Check it with list_directory on its parent.",
    errno.ELOOP: "That path has a link which loops or has just changed. Use the real path.",
    errno.ENXIO: "That is a pipe, a socket or a device. Name an ordinary file.",
    errno.EEXIST: "Something has just appeared at that path. Look at it, and then try again.",
    errno.ENAMETOOLONG: "That name is too long. Choose a shorter one.",
}


def _off_the_loop(work: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Run it in a thread, and turn the system's errors into advice."""

    @wraps(work)
    async def run(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return await asyncio.to_thread(work, *arguments, **keywords)
        except OSError as error:
            advice = ADVICE.get(error.errno or 0, f"The system refused: {error.strerror or error}. Tell the person.")
            raise ToolError(advice) from None
        except UnicodeError:
            raise ToolError("The text does not fit the file's encoding. Use the shell.") from None
        except RecursionError:
            raise ToolError("Those folders are nested too deeply. Use the shell.") from None

    return run


class SafeFiles:
    def __init__(self, undo: Path, outgoing: Path, clock: Clock) -> None:
        self._undo = undo
        self._outgoing = outgoing
        self._clock = clock
        # Two conversations that edit one file must not lose each other's change.
        self._changing = threading.Lock()

    @_off_the_loop
    def read(self, path: Path, first_line: int, most_lines: int | None, most_characters: int) -> Page:
        with opened(path) as file:
            return texts.page(file, first_line, most_lines, most_characters)

    @_off_the_loop
    def entries(self, path: Path, visible: Visible) -> Findings:
        return search.entries(path, visible)

    @_off_the_loop
    def search(self, path: Path, pattern: str, text: str, visible: Visible) -> Findings:
        return search.Search(pattern, text, visible).run(path)

    @_off_the_loop
    def write(self, owner: str, path: Path, text: str) -> bool:
        content = text.encode(errors="replace")
        with self._changing, Directory.at(path.parent, create=True) as folder:
            if not folder.has(path.name):
                folder.replace(path.name, BytesIO(content))
                return False
            # Opening refuses all but an ordinary file, before a copy of it is made.
            folder.open(path.name).close()
            self._overwrite(owner, folder, path.name, content)
            return True

    @_off_the_loop
    def edit(self, owner: str, path: Path, old: str, new: str, *, everywhere: bool) -> int:
        with self._changing, Directory.at(path.parent) as folder:
            with folder.open(path.name) as file:
                content, count = texts.edited(file, old, new, everywhere)
            self._overwrite(owner, folder, path.name, content)
            return count

    @_off_the_loop
    def append(self, path: Path, text: str) -> None:
        with (
            self._changing,
            Directory.at(path.parent, create=True) as folder,
            folder.open(path.name, os.O_RDWR | os.O_CREAT | os.O_APPEND) as file,
        ):
            texts.append(file, text)

    @_off_the_loop
    def make_folder(self, path: Path) -> None:
        with Directory.at(path, create=True):
            pass

    @_off_the_loop
    def can_keep(self, path: Path) -> bool:
        with Directory.at(path.parent) as folder:
            return size_to_keep(folder, path.name) is not None

    @_off_the_loop
    def delete(self, owner: str, path: Path, *, keep: bool) -> None:
        with self._changing, Directory.at(path.parent) as folder:
            if keep:
                self._history(owner).keep(folder, path.name)
            folder.remove(path.name)

    @_off_the_loop
    def last_change(self, owner: str, path: Path | None) -> Undo | None:
        with self._changing:
            return self._history(owner).latest(path)

    @_off_the_loop
    def undo(self, owner: str, change: Undo) -> None:
        with self._changing:
            self._history(owner).restore(change)

    @_off_the_loop
    def erase_history(self, owner: str, holds: Callable[[str], bool] | None = None) -> None:
        with self._changing:
            self._history(owner).erase(holds)

    @_off_the_loop
    def size(self, path: Path) -> int:
        with opened(path) as file:
            return os.fstat(file.fileno()).st_size

    @_off_the_loop
    def copy_out(self, path: Path, most_bytes: int) -> Path:
        name = uuid4().hex
        with (
            opened(path) as file,
            Directory.at(self._outgoing.resolve(), create=True) as folder,
            folder.create(name, 0o600) as copy,
        ):
            while chunk := file.read(CHUNK):
                copy.write(chunk)
                if copy.tell() > most_bytes:
                    raise ToolError("The file grew too large while it was copied. Send it once it is finished.")
        return self._outgoing / name

    @_off_the_loop
    def save_new(self, folder: Path, name: str, content: bytes) -> Path:
        names = spellings(_harmless(name))
        with Directory.at(folder, create=True) as directory:
            while True:
                with suppress(FileExistsError), directory.create(name := next(names)) as file:
                    file.write(content)
                    return folder / name

    @_off_the_loop
    def stash(self, path: Path, content: bytes, lifetime: timedelta, most_bytes: int) -> None:
        with Directory.at(path.parent, create=True) as folder:
            self._expire(folder, lifetime, most_bytes - len(content))
            folder.replace(path.name, BytesIO(content))
            folder.set_time(path.name, self._clock.now().timestamp())

    @_off_the_loop
    def expire(self, folder: Path, lifetime: timedelta, most_bytes: int) -> None:
        with suppress(OSError, ToolError), Directory.at(folder) as directory:
            self._expire(directory, lifetime, most_bytes)

    def _expire(self, folder: Directory, lifetime: timedelta, room: int) -> None:
        # A name with a dot in front is the draft of a call that runs beside this one.
        files = [(name, its) for name, its in folder.entries() if is_file(its) and not name.startswith(".")]
        for name, status in sorted(files, key=lambda entry: entry[1].st_mtime, reverse=True):
            room -= status.st_size
            if room < 0 or status.st_mtime < (self._clock.now() - lifetime).timestamp():
                with suppress(FileNotFoundError):
                    folder.remove(name)

    def _history(self, owner: str) -> History:
        return History(self._undo.resolve() / folder_name(owner), self._clock)

    def _overwrite(self, owner: str, folder: Directory, name: str, content: bytes) -> None:
        history = self._history(owner)
        version = history.keep(folder, name, content)
        try:
            folder.replace(name, BytesIO(content))
        except OSError:
            history.drop(version)
            raise


def _harmless(name: str) -> str:
    """One visible name that is short enough, and no device, on every system."""
    last = re.split(r"[/\\]", name)[-1]
    path = Path(re.sub(r"[^\w .,()+-]", "_", last).lstrip(" .-").rstrip(" .") or "file")
    name = path.stem[:48] + path.suffix[:12]
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", name) else name
