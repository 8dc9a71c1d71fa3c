"""Telling that a skill's file has changed, and reading it without trusting it."""

import hashlib
import os
import time
from pathlib import Path

from golemcore.adapters.outbound.files.text import read_text
from golemcore.domain.errors import GolemError

Stamp = tuple[int, ...]
MISSING: Stamp = ()
UNSETTLED: Stamp = (0,)
_CLOCK_TICK_NS = 20_000_000


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (making a `Path` would cost more than the call)
    except OSError:
        return MISSING
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def settled_stamp(path: str) -> Stamp:
    """A second edit within one tick of the file system's clock can leave the same stamp, so a new one is no proof."""
    found = stamp(path)
    return UNSETTLED if found and abs(time.time_ns() - found[0]) < _CLOCK_TICK_NS else found


def read_enclosed(path: Path) -> str:
    """Opening a pipe would wait for ever, and a link could show the model any file of the owner's."""
    try:
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(path.parent)):
            raise GolemError(f"{path} is a link that leads out of its folder; copy the file, or link the whole folder.")
        if not path.is_file():
            raise GolemError(f"{path} is missing or is not an ordinary file; put a text file there.")
    except OSError as error:
        raise GolemError(f"{path} cannot be read ({error.strerror}); check that it is readable.") from None
    return read_text(path)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
