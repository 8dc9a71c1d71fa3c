"""Finds the SKILL.md files under a folder."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

DEEPEST_FOLDER = 6
_NEVER_SKILLS = {"node_modules", "__pycache__", "venv"}
_HIDDEN_HOMES = {".agents", ".claude", ".codex", ".cursor", ".github", ".curated", ".experimental", ".system"}


def skill_files(root: Path) -> list[Path]:
    """Sorted, with one in `root` itself. Linked ones are listed, so check where they lead in a download."""
    return sorted(map(Path, walk(root)))


def walk(root: Path, before_listing: Callable[[str], object] = lambda folder: None) -> Iterator[str]:
    """Shallow ones first. What lies inside a skill's folder belongs to that skill, and is not searched."""
    real_root = os.path.realpath(root)
    waiting, seen = deque([(str(root), real_root, 0, True)]), set[str]()
    while waiting:
        folder, real, depth, may_descend = waiting.popleft()
        if real in seen:
            continue
        seen.add(real)
        before_listing(folder)
        entries = _listing(folder)
        if file := next((entry for entry in entries if entry.name.lower() == "skill.md"), None):
            yield file.path
        if (file and depth) or not may_descend or depth == DEEPEST_FOLDER:
            continue
        for entry in filter(_may_hold_skills, entries):
            if entry.is_symlink():
                # A link within a cloned collection may name a skill, but cannot send the search across the disk.
                waiting.append((entry.path, os.path.realpath(entry), depth + 1, depth == 0))
            else:
                waiting.append((entry.path, real + os.sep + entry.name, depth + 1, True))


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _may_hold_skills(entry: os.DirEntry[str]) -> bool:
    if entry.name in _NEVER_SKILLS or (entry.name.startswith(".") and entry.name not in _HIDDEN_HOMES):
        return False
    return entry.is_symlink() or entry.is_dir()
