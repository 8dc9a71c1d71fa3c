"""The skills under one folder. Each file is parsed once for each edit, even across restarts."""

import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.files.text import write_atomically
from golemcore.adapters.outbound.skills.discovery import walk
from golemcore.adapters.outbound.skills.disk import UNSETTLED, Stamp, digest, read_enclosed, settled_stamp, stamp
from golemcore.adapters.outbound.skills.parser import Declaration, parse_declaration
from golemcore.domain.errors import GolemError
from golemcore.domain.model.skills import Requirements, Skill, Transition, Variable
from golemcore.domain.model.tiers import Tier
from golemcore.settings import McpDeclaration

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    stamp: Stamp
    outcome: Declaration | str
    """The skill, or the reason why its file is broken."""


class SkillRoot:
    def __init__(self, root: Path, cache: Path, *, bundled: bool) -> None:
        self._root = root
        self._cache = cache / f"{digest((str(root), bundled))}.jsonl"
        self._bundled = bundled
        self._unsaved = False
        self.readings: dict[str, Reading] = {}

    def scan(self, on_folder: Callable[[], None], on_file: Callable[[], None]) -> dict[str, Stamp]:
        """Brings `readings` up to date, and returns the paths in which any later change will show."""
        watched: dict[str, Stamp] = {}

        def before_listing(folder: str) -> None:
            on_folder()
            watched[folder] = settled_stamp(folder)

        # Listing comes first, so that a large library is known as such before any time goes into parsing.
        found = list(walk(self._root, before_listing))
        for file in found:
            on_file()
            # In a skill's folder only the file matters, which halves the cost of looking for changes.
            if (folder := file.rpartition(os.sep)[0]) != str(self._root):
                watched.pop(folder, None)
            watched[file] = now = settled_stamp(file)
            if now == UNSETTLED or file not in self.readings or self.readings[file].stamp != now:
                self.readings[file], self._unsaved = self._read(Path(file), now), True
        self._unsaved |= len(found) != len(self.readings)
        self.readings = {file: self.readings[file] for file in found}
        return watched

    def _read(self, path: Path, now: Stamp) -> Reading:
        if path.parent == self._root:
            return Reading(now, f"{path} has no folder of its own; move it into one that is named after the skill.")
        try:
            text = read_enclosed(path)
        except GolemError as error:
            # The cause may pass while the file stays the same, so the next scan tries again.
            return Reading(UNSETTLED, str(error))
        try:
            declaration = parse_declaration(text, path)[0]
        except GolemError as error:
            return Reading(now, str(error))
        return Reading(now, replace(declaration, skill=replace(declaration.skill, bundled=self._bundled)))

    def load(self) -> None:
        """A cache that is missing, damaged or from another version of the parser only costs a parse."""
        try:
            # A line for each skill, as one call of the JSON decoder for them all would hold up the event loop.
            version, *lines = self._cache.read_text("utf-8").splitlines()
            if version == _parser_version():
                self.readings = {file: _reading(file, *rest) for file, *rest in map(json.loads, lines)}
        except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
            log.debug("The skill cache %s is not used: %r", self._cache, error)

    def save(self) -> None:
        if not self._unsaved:
            return
        encode = json.JSONEncoder(default=_plain).encode
        lines = (encode([file, reading.stamp, reading.outcome]) for file, reading in self.readings.items())
        try:
            write_atomically(self._cache, "\n".join([_parser_version(), *lines]))
        except OSError as error:
            log.debug("The skill cache %s is not written: %r", self._cache, error)
        self._unsaved = False


def _parser_version() -> str:
    return digest([stamp(str(Path(__file__).with_name(name))) for name in ("header.py", "parser.py", "readings.py")])


def _plain(value: object) -> object:
    return None if isinstance(value, Path) else vars(value)


def _reading(file: str, saved_stamp: list[int], outcome: Any) -> Reading:
    if isinstance(outcome, str):
        return Reading(tuple(saved_stamp), outcome)
    saved = outcome["skill"]
    rebuilt = {
        "path": Path(file),
        "tags": tuple(saved["tags"]),
        "examples": tuple(saved["examples"]),
        "tier": saved["tier"] and Tier(saved["tier"]),
        "requires": Requirements(**{kind: tuple(names) for kind, names in saved["requires"].items()}),
        "variables": tuple(Variable(**variable) for variable in saved["variables"]),
        "mcp": saved["mcp"] and McpDeclaration.model_validate(saved["mcp"]),
        "transitions": tuple(Transition(**transition) for transition in saved["transitions"]),
    }
    return Reading(tuple(saved_stamp), Declaration(Skill(**saved | rebuilt), tuple(outcome["systems"])))
