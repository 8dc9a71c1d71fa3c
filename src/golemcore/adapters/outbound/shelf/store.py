"""Every change to a skill's folder, with its pin and its earlier versions. Those two live outside `skills/`."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from golemcore.adapters.outbound.files.text import write_atomically
from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.outbound.shelf.files import (
    MB,
    OWNERS_VALUES,
    Files,
    list_folder,
    read_skill,
    size_of,
    write_skill,
)
from golemcore.adapters.outbound.shelf.pins import Pin, read_pin, write_pin
from golemcore.adapters.outbound.shelf.rules import folder_name
from golemcore.domain.errors import GolemError, RefusalError
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.shelf import Draft, Version

VERSIONS_OF_A_SKILL = 10
VERSIONS_IN_ALL = 500
LARGEST_HISTORY = 200 * MB
RECORD, PIN, FILES = "version.json", "pin.json", "files"


class Store:
    def __init__(self, workspace: Workspace, clock: Clock) -> None:
        self._workspace = workspace
        self._clock = clock
        self.skills = workspace.root / "skills"
        self._history = workspace.root / "skill-versions"

    def pin(self, name: str) -> Pin | None:
        return read_pin(self._pin_file(name))

    def versions(self, name: str) -> list[Version]:
        return sorted(map(_version, self._versions_of(name).glob(f"*/{RECORD}")), key=lambda version: version.number)

    def names_with_versions(self) -> set[str]:
        return {json.loads(record.read_bytes())["name"] for record in self._history.glob(f"*/*/{RECORD}")}

    def files_of(self, name: str, version: int) -> Path:
        return self._versions_of(name) / str(version) / FILES

    def save(self, draft: Draft) -> None:
        name, path = draft.skill.name, draft.skill.path
        with self._changing():
            if content_of(path) != draft.replaces:
                raise RefusalError(f"{name} was changed meanwhile, so nothing was saved; read it and try again.")
            if draft.version:
                files = self.files_of(name, draft.version)
                pin = read_pin(files.with_name(PIN))
                self._replace(name, path.parent, "restore", pin, lambda fresh: _copy(files, fresh))
            elif draft.replaces is not None:
                self._keep(name, path.parent, "update")
                write_atomically(path.resolve(), draft.text)
            else:
                self._replace(name, path.parent, "update", None, lambda fresh: _start(fresh, draft))

    def install(self, name: str, folder: Path, files: Files, pin: Pin) -> None:
        with self._changing():
            self._replace(name, folder, "install", pin, lambda fresh: write_skill(fresh, files))

    def remove(self, name: str, folder: Path) -> None:
        with self._changing():
            self._replace(name, folder, "deletion", None, None)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with self._workspace.lock("skills"):
                yield
                self._prune()
        except OSError as error:
            cause = error.strerror or "a file cannot be copied"
            raise GolemError(f"The skill cannot be saved ({cause}); check {self.skills} and the disk.") from None

    def _replace(self, name: str, folder: Path, why: str, pin: Pin | None, fill: Callable[[Path], None] | None) -> None:
        """The new folder is made aside and moved in, so that nobody reads half of it."""
        with TemporaryDirectory(dir=self._workspace.cache, ignore_cleanup_errors=True) as aside:
            fresh, old = Path(aside, "fresh"), Path(aside, "old")
            if fill:
                fill(fresh)
                if (folder / OWNERS_VALUES).is_file():
                    write_atomically(fresh / OWNERS_VALUES, (folder / OWNERS_VALUES).read_bytes())
            if folder.exists():
                self._keep(name, folder, why)
                shutil.move(folder, old)
            if fill:
                folder.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(fresh, folder)
        write_pin(self._pin_file(name), pin)

    def _keep(self, name: str, folder: Path, why: str) -> None:
        number = max((version.number for version in self.versions(name)), default=0) + 1
        files = self.files_of(name, number)
        shutil.rmtree(files.parent, ignore_errors=True)
        _copy(folder, files)
        write_pin(files.with_name(PIN), self.pin(name))
        # Written last, because a version exists once it has a record.
        record = {"name": name, "at": self._clock.now().isoformat(), "by": why, "bytes": size_of(files)}
        write_atomically(files.with_name(RECORD), json.dumps(record))
        for version in self.versions(name)[:-VERSIONS_OF_A_SKILL]:
            shutil.rmtree(self.files_of(name, version.number).parent)

    def _prune(self) -> None:
        """The oldest go first, and the newest stays whatever its size."""
        records, size = self._history.glob(f"*/*/{RECORD}"), 0
        for newer, record in enumerate(sorted(records, key=lambda record: -record.stat().st_mtime_ns)):
            size += json.loads(record.read_bytes())["bytes"]
            if newer and (newer >= VERSIONS_IN_ALL or size > LARGEST_HISTORY):
                is_last = len(list(record.parents[1].iterdir())) == 1
                shutil.rmtree(record.parents[1] if is_last else record.parent)

    def _versions_of(self, name: str) -> Path:
        return self._history / folder_name(name)

    def _pin_file(self, name: str) -> Path:
        return self._workspace.root / "skill-pins" / f"{folder_name(name)}.json"


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _version(record: Path) -> Version:
    fields = json.loads(record.read_bytes())
    return Version(int(record.parent.name), datetime.fromisoformat(fields["at"]), fields["by"])


def _copy(folder: Path, to: Path) -> None:
    shutil.copytree(folder, to, symlinks=True)


def _start(folder: Path, draft: Draft) -> None:
    """A copy that shadows a bundled skill takes its scripts and references along."""
    if draft.copies:
        write_skill(folder, read_skill(list_folder(draft.copies)))
    write_atomically(folder / draft.skill.path.name, draft.text)
