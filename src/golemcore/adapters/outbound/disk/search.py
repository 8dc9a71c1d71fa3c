"""Lists folders, and finds files by name and by content. Texts are literal, so no query can take exponential time."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from golemcore.adapters.outbound.disk.directory import Directory, is_file, is_folder, is_link
from golemcore.adapters.outbound.disk.text import lines
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.files import Findings, Found, Visible

MOST_ENTRIES = 20_000
MOST_MATCHES = 100
SECONDS = 10
DEEPEST = 40
EXCERPT = 200
SKIPPED = {".git", ".results", ".venv", "__pycache__", "node_modules"}


def entries(path: Path, visible: Visible) -> Findings:
    with Directory.at(path) as folder:
        listed, complete = _sorted_entries(folder)
    return Findings([Found(path / name, _detail(status)) for name, status in listed if visible(path / name)], complete)


class Search:
    def __init__(self, pattern: str, text: str, visible: Visible) -> None:
        pattern = pattern.casefold().removeprefix("**/")
        self._pattern = pattern if any(sign in pattern for sign in "*?[") else f"*{pattern}*"
        self._text = text.lower()
        self._visible = visible
        self._deadline = time.monotonic() + SECONDS
        self._complete = True

    def run(self, path: Path) -> Findings:
        found: list[Found] = []
        with Directory.at(path.parent) as parent, suppress(TimeoutError):
            status = parent.status(name := path.name or ".")
            matches = self._below(parent, name, 0) if is_folder(status) else self._in(parent, name, status)
            for match in matches:
                if len(found) == MOST_MATCHES:
                    break
                found.append(match)
            else:
                return Findings(found, self._complete)
        return Findings(found, complete=False)

    def _below(self, parent: Directory, name: str, depth: int) -> Iterator[Found]:
        with parent.enter(name) as folder:
            listed, complete = _sorted_entries(folder)
            self._complete &= complete and depth < DEEPEST
            for child, status in listed:
                self._check_time()
                if not self._visible(folder.path / child):
                    continue
                try:
                    yield from self._in(folder, child, status)
                    if is_folder(status) and child not in SKIPPED and depth < DEEPEST:
                        yield from self._below(folder, child, depth + 1)
                except (OSError, ToolError):
                    # What is binary, forbidden or gone is passed over, but running out of time ends the search.
                    self._check_time()

    def _in(self, folder: Directory, name: str, status: os.stat_result) -> Iterator[Found]:
        path = folder.path / name
        subject, pattern = (path.as_posix(), f"*/{self._pattern}") if "/" in self._pattern else (name, self._pattern)
        if not fnmatchcase(subject.casefold(), pattern):
            return
        if not self._text:
            yield Found(path, _detail(status))
        elif is_file(status):
            with folder.open(name) as file:
                carried = ""
                for number, piece in enumerate(lines(file), 1):
                    self._check_time()
                    line = carried + piece
                    if (at := line.lower().find(self._text)) >= 0:
                        start = max(0, at - EXCERPT // 2)
                        yield Found(path, f":{number}: {line[start : start + EXCERPT].strip()}")
                    # A match may lie across two pieces of a long line.
                    carried = "" if piece.endswith("\n") else line[-len(self._text) :][1:]

    def _check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise TimeoutError


def _sorted_entries(folder: Directory) -> tuple[list[tuple[str, os.stat_result]], bool]:
    listed = list(islice(folder.entries(), MOST_ENTRIES + 1))
    return sorted(listed[:MOST_ENTRIES], key=lambda entry: entry[0]), len(listed) <= MOST_ENTRIES


def _detail(status: os.stat_result) -> str:
    if is_file(status):
        return f" ({status.st_size:,} bytes)"
    return "/" if is_folder(status) else " (link)" if is_link(status) else " (pipe, socket or device)"
