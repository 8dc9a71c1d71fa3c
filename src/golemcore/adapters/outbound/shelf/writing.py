"""The text of a SKILL.md: composing it, and hiding its secrets."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.skills.header import Document, plain_key, read_document
from golemcore.domain.errors import GolemError, RefusalError
from golemcore.domain.ports.shelf import Edit
from golemcore.security.secrets import MASK
from golemcore.security.unicode import reveal

LONGEST_WRITTEN = 100_000


def compose(name: str, path: Path, earlier: str, edit: Edit) -> str:
    """The earlier text with the edit applied. Arguments win over the content's header, and that over the earlier."""
    given = read_document(_within_limit(edit.content or ""), path)
    try:
        kept = read_document(earlier, path)
    except GolemError:
        # A broken file can still be written afresh.
        if not given.body:
            raise
        kept = Document({}, "")
    if not (body := given.body or kept.body):
        raise RefusalError("A skill needs instructions; give them as `content`.")
    arguments: dict[str, object] = {"name": name}
    if edit.description:
        arguments["description"] = " ".join(reveal(edit.description).split())
    if edit.examples is not None:
        arguments["examples"] = [" ".join(words) for text in edit.examples if (words := reveal(text).split())]
    header = kept.header or dict(arguments)
    for changes in (given.header, arguments):
        header = _merged(header, _respelt(changes, header))
    return _within_limit(_serialised(header, body))


def without_values(text: str, path: Path, names: Collection[str]) -> str:
    """The text with a mask for whatever its header gives these variables."""
    document = read_document(text, path)
    header = {
        key: _masked(value, names) if plain_key(key) == "vars" else value for key, value in document.header.items()
    }
    return text if header == document.header else _serialised(header, document.body)


def _masked(variables: object, names: Collection[str]) -> object:
    """They come as a map by name, or as a list in which each has a `name`."""

    def masked(name: object, details: object) -> object:
        if not isinstance(details, dict):
            return details
        name = name or next((value for key, value in details.items() if plain_key(key) == "name"), None)
        hidden = ("value", "default") if str(name).strip() in names else ()
        return {key: MASK if value and plain_key(key) in hidden else value for key, value in details.items()}

    if isinstance(variables, dict):
        return {name: masked(name, details) for name, details in variables.items()}
    return [masked(None, details) for details in variables] if isinstance(variables, list) else variables


def _respelt(changes: Mapping[Any, Any], earlier: Mapping[Any, Any]) -> dict[Any, Any]:
    """`Next-Skill` and `next_skill` are one key, which keeps the spelling that it has."""
    spellings = {plain_key(key): key for key in earlier}
    return {spellings.get(plain_key(key), key): value for key, value in changes.items()}


def _merged(earlier: object, changes: Mapping[Any, Any]) -> dict[Any, Any]:
    """Maps are merged key by key, and null removes a key."""
    merged = dict(earlier) if isinstance(earlier, dict) else {}
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), value) if isinstance(value, dict) else value
    return merged


def _serialised(header: Mapping[Any, Any], body: str) -> str:
    import yaml

    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=LONGEST_WRITTEN)}---\n{body}\n"


def _within_limit(text: str) -> str:
    if len(text) > LONGEST_WRITTEN:
        raise RefusalError(f"The skill would be over the limit of {LONGEST_WRITTEN:,} characters; shorten it.")
    return text
