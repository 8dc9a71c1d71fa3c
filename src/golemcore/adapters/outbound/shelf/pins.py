"""Where an installed skill came from, and what its files were."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from golemcore.adapters.outbound.files.text import write_atomically
from golemcore.adapters.outbound.shelf.files import hash_of, list_folder, read_skill
from golemcore.domain.errors import RefusalError


@dataclass(frozen=True)
class Pin:
    source: str
    commit: str | None
    hash: str

    def matches(self, folder: Path) -> bool:
        try:
            return hash_of(read_skill(list_folder(folder))) == self.hash
        except (RefusalError, OSError):
            return False


def read_pin(path: Path) -> Pin | None:
    try:
        return Pin(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        # It matches nothing, so the skill is flagged and the others are still listed.
        return Pin("a source whose record is damaged", None, "")


def write_pin(path: Path, pin: Pin | None) -> None:
    if pin:
        write_atomically(path, json.dumps(asdict(pin), indent=2))
    else:
        path.unlink(missing_ok=True)
