"""The sections of the system prompt, from `prompts/*.md`. An edit applies to the next request."""

import logging
import os
from pathlib import Path

from golemcore.adapters.outbound.files.text import parse_yaml, read_text, split_header
from golemcore.domain.errors import GolemError
from golemcore.security.unicode import reveal

log = logging.getLogger(__name__)

LARGEST_SECTION = 100_000
USUAL_ORDER = {"IDENTITY": 10, "SOUL": 15, "RULES": 20}


class PromptFolder:
    def __init__(self, folder: Path, bot_name: str) -> None:
        self._folder = folder
        self._bot_name = bot_name
        self._versions: dict[str, tuple[int, int] | None] = {}
        self._good: dict[str, tuple[int, str, str]] = {}
        self._problems: dict[str, str] = {}

    def sections(self) -> dict[str, str]:
        self._refresh()
        return {name: text for _, name, text in sorted(self._good.values()) if text}

    def problems(self) -> list[str]:
        self._refresh()
        return list(self._problems.values())

    def _refresh(self) -> None:
        entries = os.scandir(self._folder) if self._folder.is_dir() else ()
        versions = {e.name: _version(e) for e in entries if e.name.lower().endswith(".md") and e.name[0] != "."}
        for name in self._versions.keys() - versions.keys():
            self._good.pop(name, None)
            self._problems.pop(name, None)
        for name, _ in versions.items() - self._versions.items():
            try:
                self._good[name] = self._read(self._folder / name)
                self._problems.pop(name, None)
            except GolemError as error:
                meanwhile = "its last good text is used" if name in self._good else "it is left out"
                self._problems[name] = f"{error} Until then {meanwhile}."
                log.warning("%s", self._problems[name])
        self._versions = versions

    def _read(self, path: Path) -> tuple[int, str, str]:
        header_text, body = split_header(read_text(path, LARGEST_SECTION))
        header, name = parse_yaml(header_text, path, first_line=2) if header_text else {}, path.stem.upper()
        order = header.get("order", USUAL_ORDER.get(name, 100))
        if not isinstance(order, int):
            raise GolemError(f"{path} has an `order` that is not a whole number; correct it.")
        text = reveal(body).replace("{{BOT_NAME}}", self._bot_name)
        return order, name, text if header.get("enabled", True) else ""


def _version(entry: os.DirEntry[str]) -> tuple[int, int] | None:
    return (entry.stat().st_mtime_ns, entry.stat().st_size) if entry.is_file() else None
