"""Remembers which files may hold outside content, so that saving a page and reading it back does not launder it."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.storage import Marks

KIND = "outside file"
MOST_FILES = 20_000
# File times come from a coarser clock than ours.
CLOCK_SLACK = 0.05


class OutsideFiles:
    """A marked folder stands for everything in it. Paths are absolute, with links resolved."""

    def __init__(self, marks: Marks) -> None:
        self._marks = marks

    async def mark(self, turn: Turn, paths: Iterable[Path]) -> None:
        await self._marks.add(turn.conversation.owner, KIND, map(str, paths))

    async def among(self, paths: Iterable[Path]) -> bool:
        """Whether any of these files is marked, by anyone, as a mount is shared."""
        marked = await self._marks.all(None, KIND)
        return bool(marked) and any(str(place) in marked for path in paths for place in (path, *path.parents))

    async def exist_in(self, folders: Iterable[Path]) -> bool:
        """Whether any marked file is still in these folders. We cannot see which files a command reads."""
        prefixes = tuple(f"{folder}{os.sep}" for folder in folders)
        marked = [path for path in await self._marks.all(None, KIND) if f"{path}{os.sep}".startswith(prefixes)]
        return bool(marked) and await asyncio.to_thread(any, map(os.path.lexists, marked))

    async def mark_changed(self, turn: Turn, folders: Iterable[Path], since: float) -> None:
        for folder in folders:
            await self.mark(turn, await asyncio.to_thread(_changed, folder, since - CLOCK_SLACK))


def _changed(folder: Path, since: float) -> list[Path]:
    """By the time of the last change of any kind, which a command cannot set back."""
    changed: list[Path] = []
    # Renaming a folder leaves the times of the files in it as they were.
    moved: set[Path] = set()
    seen = 0
    for parent, folders, names in os.walk(folder):
        if (seen := seen + len(names) + 1) > MOST_FILES:
            return [folder]
        inside = Path(parent) in moved
        moved.update(path for name in folders if _is_newer(path := Path(parent, name), since) or inside)
        changed += [path for name in names if _is_newer(path := Path(parent, name), since) or inside]
    return changed


def _is_newer(path: Path, since: float) -> bool:
    try:
        return path.lstat().st_ctime >= since
    except OSError:
        return True
