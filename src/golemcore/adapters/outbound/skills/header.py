"""Finds a SKILL.md's header and reads it: as strict YAML, or failing that as its author must have meant it."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.files.text import parse_yaml
from golemcore.domain.errors import GolemError, RefusalError
from golemcore.security.unicode import reveal

LARGEST_HEADER = 100_000
MOST_MENDED_KEYS = 500
_OPENING = re.compile(r"\s*+(?:(?><!--.*?-->)\s*+)*+-{3,}[ \t]*\n", re.DOTALL)
# An indented rule may be part of a folded text, so it closes the header only where the opening is indented too.
_CLOSING = r"(?m)^{indent}(?:-{{3,}}|\.\.\.)[ \t]*$"
_KEY = re.compile(r"""["']?(\w[\w .-]{0,80}?)["']?[ \t]*[:：](?!//)[ \t]*""")
_NESTED_LINE = re.compile(r"( *+(?:- ++)?(?:[\w.-]+: ++)?)(.*)")
_BLOCK_SIGN = re.compile(r"[|>][+-]?(?=\s|$)")
_STRUCTURED = {"requires", "vars", "mcp", "conditionalnextskills", "metadata", "tags", "examples"}
_UNGUESSABLE = {"requires", "vars", "mcp", "conditionalnextskills"}


@dataclass(frozen=True)
class Document:
    header: dict[Any, Any]
    body: str
    header_text: str = ""
    first_line: int = 1

    def line_of(self, key: str) -> int:
        keys = enumerate(map(_KEY.match, self.header_text.split("\n")), self.first_line)
        return next((line for line, found in keys if found and plain_key(found[1]) == plain_key(key)), self.first_line)


def plain_key(key: object) -> str:
    """`anyBins`, `any_bins` and `Any-Bins` are one key."""
    return str(key).lower().replace("_", "").replace("-", "").replace(" ", "")


def read_document(text: str, path: Path) -> Document:
    header_text, first_line, body = split_document(text, path)
    return Document(_read(header_text, path, first_line) if header_text else {}, body, header_text, first_line)


def split_document(text: str, path: Path) -> tuple[str, int, str]:
    """The header, the number of its first line, and the body, all without hidden characters."""
    text = reveal(text)
    if not (opening := _OPENING.match(text)):
        return "", 1, text.strip()
    first_line, rest = opening[0].count("\n") + 1, text[opening.end() :]
    indented = opening[0].rstrip().rstrip("-").endswith((" ", "\t"))
    closing = re.search(_CLOSING.format(indent=r"[ \t]*" * indented), rest)
    closing = closing or re.search(_CLOSING.format(indent=r"[ \t]*"), rest)
    if not closing:
        if _KEY.match(rest.lstrip()):
            raise GolemError(f"{path}, line {first_line - 1} opens a header that never ends; close it with `---`.")
        return "", 1, rest.strip()
    if closing.start() > LARGEST_HEADER:
        raise RefusalError(f"{path}, line {first_line}: the header is over {LARGEST_HEADER:,} characters; shorten it.")
    return textwrap.dedent(rest[: closing.start()]), first_line, rest[closing.end() :].strip()


def _read(text: str, path: Path, first_line: int) -> dict[Any, Any]:
    strict = _attempt(text, path, first_line)
    if strict is not None:
        return strict
    entries = list(_entries(text, path, first_line))
    if len(entries) > MOST_MENDED_KEYS:
        return parse_yaml(text, path, first_line, as_typed=True)
    return {key: _value(key, source, path, line) for key, source, line in entries}


def _attempt(text: str, path: Path, line: int) -> dict[Any, Any] | None:
    try:
        return parse_yaml(text, path, line, as_typed=True)
    except RefusalError:
        raise
    except GolemError:
        return None


def _entries(text: str, path: Path, first_line: int) -> Iterator[tuple[str, str, int]]:
    """Each top-level key with what follows it and its line, so that a slip in one leaves the others strict."""
    entries: list[tuple[str, list[str], int]] = []
    for number, line in enumerate(text.replace("\xa0", " ").split("\n"), first_line):
        content = line.lstrip()
        line = line[: len(line) - len(content)].expandtabs(4) + content
        if key := _KEY.match(line):
            entries.append((key[1], [line[key.end() :]], number))
        elif entries:
            entries[-1][1].append("" if line.startswith("#") else line)
        elif content and not content.startswith("#"):
            raise GolemError(f"{path}, line {number} is not of the form `name: value`; correct it.")
    return ((key, "\n".join(lines).rstrip(), number) for key, lines, number in entries)


def _value(key: str, source: str, path: Path, line: int) -> Any:
    kind, (first, _, below) = plain_key(key), source.partition("\n")
    structured = kind in _STRUCTURED or (not first and kind != "description")
    spellings = [source]
    if structured:
        spellings += [textwrap.indent(source, " "), "\n".join([first, *map(_quoted, below.split("\n"))])]
    for spelling in spellings:
        if (parsed := _attempt(f"key: {spelling}\n", path, line)) and len(parsed) == 1:
            return parsed["key"]
    # What a skill needs or runs is never guessed, and a bracket left open is a mistake and no sentence.
    left_open = first.startswith(("[", "{")) and not re.search(r"[]}]", source)
    if kind in _UNGUESSABLE or left_open or (kind == "metadata" and "requires" in source):
        return parse_yaml(f"key: {source}", path, line, as_typed=True)["key"]
    if kind in ("tags", "examples") and first.startswith("["):
        return [_unquoted(item.strip()) for item in source.strip("[]").split(",")]
    text = source[sign.end() :] if (sign := _BLOCK_SIGN.match(source)) else source
    return _unquoted(" ".join(text.split()))


def _quoted(line: str) -> str:
    """A nested line, with its value in quotes if that is a sentence that YAML would stumble over."""
    lead, value = next(_NESTED_LINE.finditer(line.rstrip())).groups()
    inner_quotes = re.match(r"""(["'])(?!.*\1\s*(?:#.*)?$)|"[^"\\]*".*"$|'[^']*'\w.*'$""", value)
    sentence = not value.startswith(("[", "{", '"', "'", "#")) and re.search(r": |:$|^[@`*%]", value)
    if lead.strip() and not re.fullmatch(r"[\w.-]+:", value) and (inner_quotes or sentence):
        return lead + "'" + _unquoted(value).replace("'", "''") + "'"
    return line


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
