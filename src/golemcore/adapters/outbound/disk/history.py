"""Old versions of files and folders, kept so that a change can be taken back."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

from golemcore.adapters.outbound.disk.directory import Directory, is_file, is_folder, is_link, spellings
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.files import Undo

LIFETIME = timedelta(days=7)
MOST_VERSIONS = 200
MOST_BYTES = 500_000_000
LARGEST_VERSION = 100_000_000
MOST_MEMBERS = 10_000
DEEPEST = 40
BLOCK = 4096
ITEM, NOTE = "item", "note.json"


class Label(NamedTuple):
    """Names a version's folder, so that pruning has nothing to read."""

    order: int
    time: int
    size: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


def size_to_keep(folder: Directory, name: str) -> int | None:
    """The room that a copy would take, or None if it cannot be kept."""
    status, size = folder.status(name), 0
    if not (is_file(status) or is_folder(status) or is_link(status)):
        return None
    for count, (path, member) in enumerate(_members(folder, name, status, Path()), 1):
        size += max(member.st_size, BLOCK)
        if size > LARGEST_VERSION or count > MOST_MEMBERS or len(path.parts) > DEEPEST:
            return None
    return size


class History:
    """One owner's. Each version is a folder with the item, and a note that is written last."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._folder = folder
        self._clock = clock

    def keep(self, folder: Directory, name: str, successor: bytes | None = None) -> str:
        """Copy what is about to be deleted, or replaced by `successor`. Returns the version's id."""
        if (size := size_to_keep(folder, name)) is None:
            raise ToolError("That is too large to keep for undo, so it was left alone. To be rid of it, use delete.")
        order = max([time.time_ns(), *(label.order + 1 for label in self._labels())])
        version = str(Label(order, int(self._clock.now().timestamp()), size))
        note = {"path": str(folder.path / name), "successor": None if successor is None else _digest(successor)}
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with Directory.at(self._folder / version, create=True) as store:
                folder.copy(name, store, ITEM)
            (self._folder / version / NOTE).write_text(json.dumps(note))
        except OSError:
            self.drop(version)
            raise
        self._prune()
        return version

    def latest(self, path: Path | None) -> Undo | None:
        self._prune()
        for version in map(str, self._labels()):
            # A crash may have left a version with no note, or with half of one.
            with suppress(FileNotFoundError, ValueError):
                note = self._note(version)
                if path in (None, original := Path(note["path"])):
                    with Directory.at(self._folder / version) as store:
                        members = [member for member, _ in _members(store, ITEM, store.status(ITEM), original)]
                    return Undo(version, original, _target(original, note["successor"]), members)
        return None

    def restore(self, change: Undo) -> None:
        name = change.target.name
        with Directory.at(self._folder / change.id) as store, Directory.at(change.target.parent, create=True) as folder:
            if change.target == change.path and _holds(folder, name, self._note(change.id)["successor"]):
                with store.open(ITEM) as item:
                    folder.replace(name, item)
            else:
                store.copy(ITEM, folder, name)
        self.drop(change.id)

    def drop(self, version: str) -> None:
        shutil.rmtree(self._folder / version, ignore_errors=True)

    def erase(self, holds: Callable[[str], bool] | None) -> None:
        """Drop every version, or those with a name or a text that `holds` what must go."""
        for version in list(self._folder.glob("*-*-*")):
            files = (path for path in version.rglob("*") if path.is_file() and not path.is_symlink())
            if not holds or any(holds(f"{file.name}\n{file.read_text('utf-8', 'ignore')}") for file in files):
                shutil.rmtree(version)
        with suppress(OSError):
            self._folder.rmdir()

    def _note(self, version: str) -> dict[str, str]:
        return dict(json.loads((self._folder / version / NOTE).read_text()))

    def _labels(self) -> list[Label]:
        """Newest first."""
        return sorted((Label(*map(int, path.name.split("-"))) for path in self._folder.glob("*-*-*")), reverse=True)

    def _prune(self) -> None:
        oldest, total = (self._clock.now() - LIFETIME).timestamp(), 0
        for count, label in enumerate(self._labels(), 1):
            total += label.size
            if label.time < oldest or total > MOST_BYTES or count > MOST_VERSIONS:
                self.drop(str(label))


def _members(folder: Directory, name: str, status: os.stat_result, path: Path) -> Iterator[tuple[Path, os.stat_result]]:
    yield path, status
    if is_folder(status):
        with folder.enter(name) as inner:
            for child, its in inner.entries():
                yield from _members(inner, child, its, path / child)


def _target(path: Path, successor: str | None) -> Path:
    """The path itself if it is free or still holds what the change put there, or else a free one beside it."""
    with suppress(FileNotFoundError), Directory.at(path.parent) as folder:
        if folder.has(path.name) and not _holds(folder, path.name, successor):
            names = spellings(f"{path.stem} (restored){path.suffix}")
            return path.with_name(next(name for name in names if not folder.has(name)))
    return path


def _holds(folder: Directory, name: str, digest: str | None) -> bool:
    if not (digest and folder.has(name) and is_file(status := folder.status(name))):
        return False
    if status.st_size > LARGEST_VERSION:
        return False
    with folder.open(name) as file:
        return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest() == digest


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
