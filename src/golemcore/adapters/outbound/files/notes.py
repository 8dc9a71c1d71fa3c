"""Each person's `MEMORY.md` and daily notes, as Markdown that they can edit."""

from datetime import datetime
from pathlib import Path

from golemcore.adapters.outbound.files.text import read_text
from golemcore.domain.errors import GolemError
from golemcore.domain.model.people import folder_name


class NoteFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def working_memory(self, owner: str) -> str:
        path = self._root / folder_name(owner) / "MEMORY.md"
        return read_text(path).strip() if path.exists() else ""

    def log(self, owner: str, at: datetime, line: str) -> None:
        path = self._root / folder_name(owner) / f"{at:%Y-%m-%d}.md"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8", errors="replace") as notes:
                notes.write(f"- {at:%H:%M} {line}\n")
        except OSError as error:
            raise GolemError(f"{path} cannot be written ({error.strerror}).") from None
