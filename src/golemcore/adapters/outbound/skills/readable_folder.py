"""A skill's folder as the sandbox may read it: never with the values in `vars.json`."""

import os
import re
import shutil
import stat
import tempfile
from pathlib import Path

from golemcore.adapters.outbound.skills.disk import digest
from golemcore.adapters.outbound.skills.values import OWN_FILE
from golemcore.domain.errors import GolemError

MOST_ENTRIES = 5000
MOST_BYTES = 50_000_000
# Editors leave copies of a file beside it.
_PRIVATE = re.compile(rf"[.#]?{re.escape(OWN_FILE)}(?:[~#]|\.(?:bak|old|orig|save|sw.))?", re.IGNORECASE)


def readable_folder(folder: Path, copies: Path) -> Path:
    """The folder itself if it holds no values, or else a copy that is named after its present contents."""
    try:
        real = Path(os.path.realpath(folder))
        if not any(_PRIVATE.fullmatch(path.name) for path in real.iterdir()):
            return real
        files = _public_files(real)
        copy = Path(os.path.realpath(copies)) / digest(str(real)) / digest(sorted(files.items()))
        if not copy.is_dir():
            _copy(real, list(files), copy)
        return copy
    except OSError as error:
        raise GolemError(f"{folder} cannot be made ready for tools ({error.strerror}); check that folder.") from None


def _public_files(root: Path) -> dict[str, tuple[int, int, int]]:
    """Ordinary files only: links are neither followed nor copied."""
    files, folders, entries, size = {}, [root], 0, 0
    while folders:
        for path in folders.pop().iterdir():
            if path.name == ".git" or _PRIVATE.fullmatch(path.name):
                continue
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
            elif stat.S_ISREG(status.st_mode):
                files[str(path.relative_to(root))] = status.st_mtime_ns, status.st_ctime_ns, status.st_size
                size += status.st_size
            entries += 1
            if entries > MOST_ENTRIES or size > MOST_BYTES:
                raise GolemError(
                    f"{root} is too large to copy without its {OWN_FILE} (over {MOST_ENTRIES:,} files or "
                    f"{MOST_BYTES // 1_000_000} MB); move the values to the workspace's variables.json."
                )
    return files


def _copy(root: Path, files: list[str], copy: Path) -> None:
    """The copy appears whole or not at all, whichever process makes it first."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    outdated = [path for path in copy.parent.glob("[!.]*") if path != copy]
    with tempfile.TemporaryDirectory(prefix=".", dir=copy.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for file in files:
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / file, draft / file, follow_symlinks=False)
        try:
            draft.rename(copy)
        except OSError:
            if not copy.is_dir():
                raise
    for path in outdated:
        shutil.rmtree(path, ignore_errors=True)
