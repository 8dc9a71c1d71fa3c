"""The files that tools work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Protocol

Visible = Callable[[Path], bool]


@dataclass(frozen=True)
class Page:
    lines: Sequence[str]
    """With their endings, which the pieces of a very long line lack."""
    more: bool


@dataclass(frozen=True)
class Found:
    path: Path
    detail: str
    """What is shown after its name: a kind, a size, or a line that matched."""


@dataclass(frozen=True)
class Findings:
    found: Sequence[Found]
    complete: bool


@dataclass(frozen=True)
class Undo:
    """A change that can be taken back."""

    id: str
    path: Path
    target: Path
    """Where the old version will go: the same path, or one beside it if something newer is there."""
    members: Sequence[Path]
    """All that will come back, by the paths that it had."""


class Files(Protocol):
    """Paths are absolute, already permitted and free of links. A link met on the way is refused, never followed.

    Failures are ToolErrors. Whatever writes makes the folders that it needs.
    """

    async def read(self, path: Path, first_line: int, most_lines: int | None, most_characters: int) -> Page: ...

    async def entries(self, path: Path, visible: Visible) -> Findings: ...

    async def search(self, path: Path, pattern: str, text: str, visible: Visible) -> Findings:
        """By a glob for the name and a literal text, in any case. Either may be empty."""

    async def write(self, owner: str, path: Path, text: str) -> bool:
        """Returns whether it replaced a file."""

    async def edit(self, owner: str, path: Path, old: str, new: str, *, everywhere: bool) -> int:
        """Returns the number of replacements."""

    async def append(self, path: Path, text: str) -> None: ...

    async def make_folder(self, path: Path) -> None: ...

    async def can_keep(self, path: Path) -> bool:
        """Whether deleting this could be undone."""

    async def delete(self, owner: str, path: Path, *, keep: bool) -> None: ...

    async def last_change(self, owner: str, path: Path | None) -> Undo | None:
        """The latest to that path, or to any."""

    async def undo(self, owner: str, change: Undo) -> None: ...

    async def erase_history(self, owner: str, holds: Callable[[str], bool] | None = None) -> None:
        """Remove every old version that is kept for this owner."""

    async def size(self, path: Path) -> int:
        """Of an ordinary file."""

    async def copy_out(self, path: Path, most_bytes: int) -> Path:
        """A copy that no tool can reach. The caller removes it."""

    async def save_new(self, folder: Path, name: str, content: bytes) -> Path:
        """Save under a harmless form of the wished name, with a number added if that is taken."""

    async def expire(self, folder: Path, lifetime: timedelta, most_bytes: int) -> None:
        """Remove what `stash` would, without adding anything."""

    async def stash(self, path: Path, content: bytes, lifetime: timedelta, most_bytes: int) -> None:
        """Write with no undo, and remove the files beside it that are too old or past the total size."""
