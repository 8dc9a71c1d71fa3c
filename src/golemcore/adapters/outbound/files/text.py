"""Reading the files that people write, and replacing files safely."""

import os
import re
from pathlib import Path
from typing import Any
from uuid import uuid4

from golemcore.domain.errors import GolemError

LARGEST_FILE = 1_000_000
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^[ \t]*(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def read_text(path: Path, limit: int = LARGEST_FILE) -> str:
    """The same text whether or not it was saved with a BOM or CRLF."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError:
        raise GolemError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except OSError as error:
        raise GolemError(f"{path} cannot be read ({error.strerror}); check that it exists and is readable.") from None
    if "\0" in text:
        raise GolemError(f"{path} is not UTF-8 text; save it as UTF-8.")
    if len(text) > limit:
        raise GolemError(f"{path} is over the limit of {limit:,} characters; shorten it.")
    return text


def parse_yaml(text: str, path: Path, first_line: int = 1) -> dict[Any, Any]:
    import yaml

    try:
        parsed = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + first_line}" if mark else ""
        raise GolemError(f"{path}{line} is not valid YAML ({getattr(error, 'problem', error)}); correct it.") from None
    if not isinstance(parsed, dict | None):
        raise GolemError(f"{path} must hold lines of the form `name: value`.")
    return parsed or {}


def split_header(text: str) -> tuple[str, str]:
    """A Markdown file's YAML header, if it has one, and its body."""
    match = _HEADER.match(text)
    return (match[1], text[match.end() :].strip()) if match else ("", text.strip())


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers and crashes see the old file or the new one. Only its user can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
