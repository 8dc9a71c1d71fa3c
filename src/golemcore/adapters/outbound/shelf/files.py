"""The files of one skill, from whatever source, within the limits."""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from golemcore.domain.errors import RefusalError

MB = 1 << 20
LARGEST_FILE = 10 * MB
LARGEST_SKILL = 50 * MB
LARGEST_SOURCE = 250 * MB
MOST_FILES = 1_000
MOST_IN_SOURCE = 100_000
OWNERS_VALUES = "vars.json"
_NEVER_INSTALLED = {OWNERS_VALUES, ".git", ".ds_store", "__pycache__", "node_modules", ".venv"}


@dataclass(frozen=True)
class Member:
    """A file in a source, not yet read. A link's content is its target."""

    size: int
    mode: int
    read: Callable[[], bytes]


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False

    @property
    def text(self) -> str | None:
        """As `read_text` would read it, or None where it is not text."""
        try:
            text = self.content.decode("utf-8-sig")
        except UnicodeDecodeError:
            return None
        return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


Listing = Mapping[str, Member]
Files = Mapping[str, File]


def list_folder(root: Path) -> Listing:
    """Follows no link."""
    listing, waiting = {}, [root]
    while waiting:
        for path in waiting.pop().iterdir():
            status = path.lstat()
            if not stat.S_ISDIR(status.st_mode):
                read = _target_of(path) if stat.S_ISLNK(status.st_mode) else path.read_bytes
                listing[path.relative_to(root).as_posix()] = Member(status.st_size, status.st_mode, read)
                check_count(len(listing))
            elif is_installed(path.name):
                waiting.append(path)
    return listing


def _target_of(link: Path) -> Callable[[], bytes]:
    return lambda: os.fsencode(link.readlink().as_posix())


def check_count(files: int) -> None:
    if files > MOST_IN_SOURCE:
        raise RefusalError(f"The source has over {MOST_IN_SOURCE:,} files; name a folder within it.")


def check_path(path: str) -> None:
    has_drive = ":" in path if os.name == "nt" else re.match(r"[A-Za-z]:", path)
    if has_drive or "\\" in path or not all(part.strip(". ") for part in path.split("/")):
        raise RefusalError(f"{path[:200]!r} points outside its folder.")
    if not path.isprintable():
        raise RefusalError(f"{path[:200]!r} has hidden characters in its name.")


def is_installed(path: str) -> bool:
    # macOS and Windows take other spellings for the same name.
    return not any(part.casefold().rstrip(". ") in _NEVER_INSTALLED for part in path.split("/"))


def read_skill(listing: Listing) -> Files:
    """Sizes are checked before any file is read. A link to another of the skill's files becomes a copy."""
    listing = {path: member for path, member in listing.items() if is_installed(path)}
    if len(listing) > MOST_FILES:
        raise RefusalError(f"It has {len(listing):,} files, over the limit of {MOST_FILES:,}.")
    if len({path.casefold() for path in listing}) < len(listing):
        raise RefusalError("Two of its files have names that differ only in case.")
    members = {path: _regular(path, listing) for path in sorted(listing)}
    if sum(member.size for member in members.values()) > LARGEST_SKILL:
        raise RefusalError(f"Its files are over the limit of {LARGEST_SKILL // MB} MB together.")
    return {path: File(member.read(), bool(member.mode & stat.S_IXUSR)) for path, member in members.items()}


def _regular(path: str, listing: Listing) -> Member:
    check_path(path)
    member = listing[path]
    if stat.S_ISLNK(member.mode) and member.size <= LARGEST_FILE:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), member.read().decode(errors="replace")))
        if target not in listing:
            raise RefusalError(f"{path} is a link that points outside the skill's files.")
        member = listing[target]
    if member.size > LARGEST_FILE:
        raise RefusalError(f"{path} is over the limit of {LARGEST_FILE // MB} MB for a file.")
    if not stat.S_ISREG(member.mode):
        raise RefusalError(f"{path} is not a plain file.")
    return member


def write_skill(folder: Path, files: Files) -> None:
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.executable else 0o644)


def hash_of(files: Files) -> str:
    lines = (f"{hashlib.sha256(files[path].content).hexdigest()}  {path}\n" for path in sorted(files))
    return f"sha256:{hashlib.sha256(''.join(lines).encode()).hexdigest()}"


def size_of(folder: Path) -> int:
    """Of a folder that may be changing."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                size += Path(parent, name).lstat().st_size
            except FileNotFoundError:
                continue
    return size
