"""Which files a turn's tools may touch."""

from pathlib import Path

from golemcore.domain.errors import ToolError
from golemcore.domain.model.people import folder_name
from golemcore.domain.model.turn import Turn


class Folders:
    def __init__(self, root: Path) -> None:
        self._root = root

    def home(self, turn: Turn) -> Path:
        folder = self._root / folder_name(turn.conversation.owner)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def resolve(self, turn: Turn, path: str) -> Path:
        home = self.home(turn)
        real = (home / path).resolve()
        if not real.is_relative_to(home):
            raise ToolError(f"{path} is outside your folder. Use a path inside it.")
        return real
