"""The text of one person's documents, kept so that the graph can always be made again."""

import hashlib
import secrets
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from golemcore.adapters.outbound.files.text import write_atomically
from golemcore.adapters.outbound.knowledge.pieces import parts_of, pieces_of
from golemcore.domain.model.memory import Erasure

Parts = dict[str, list[str]]
_PARTS = TypeAdapter(Parts)


class Card(BaseModel):
    """The first line of a document's file, so that listing does not read the text on the second."""

    name: str
    added: datetime
    outside: bool
    characters: int = 0
    parts: list[str] = []


class Library:
    """A part's id starts with the name of its file, and is never used for another text. Every method blocks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def cards(self) -> list[Card]:
        cards = filter(None, map(_card, self._folder.glob("*.jsonl")))
        return sorted(cards, key=lambda card: card.name.casefold())

    def card(self, name: str) -> Card | None:
        return _card(self._path(name))

    def part(self, part: str) -> tuple[Card, list[str]] | None:
        path = self._folder / f"{part.partition('-')[0]}.jsonl"
        card, pieces = _card(path), _parts(path).get(part)
        return (card, pieces) if card and pieces else None

    def put(self, card: Card, text: str) -> None:
        self._write(card, list(parts_of(pieces_of(text))))

    def remove(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def erase(self, erasure: Erasure) -> bool:
        """Returns whether anything went."""
        paths = list(self._folder.glob("*")) if erasure.is_total or erasure.wordings else []
        return sum(self._erase_from(path, erasure) for path in paths) > 0

    def _erase_from(self, path: Path, erasure: Erasure) -> bool:
        card, parts = _card(path), _parts(path).values()
        # What is damaged, or was left half-written, cannot be searched, and is of no use.
        if erasure.is_total or not card or not parts or path != self._path(card.name) or erasure.matches(card.name):
            path.unlink()
            return True
        if going := _matching([piece for part in parts for piece in part], erasure):
            self._write(card, [left for part in parts if (left := [piece for piece in part if piece not in going])])
        return bool(going)

    def _write(self, card: Card, texts: Sequence[list[str]]) -> None:
        if not texts:
            self.remove(card.name)
            return
        path = self._path(card.name)
        # An unchanged part keeps its id, so it is not paid for again.
        known = {tuple(pieces): part for part, pieces in _parts(path).items()}
        parts = {known.pop(tuple(pieces), f"{path.stem}-{secrets.token_hex(6)}"): pieces for pieces in texts}
        card.parts, card.characters = list(parts), sum(len(piece) for pieces in texts for piece in pieces)
        write_atomically(path, card.model_dump_json().encode() + b"\n" + _PARTS.dump_json(parts))

    def _path(self, name: str) -> Path:
        # macOS spells accents in names differently from a keyboard.
        return self._folder / f"{hashlib.sha256(unicodedata.normalize('NFC', name).encode()).hexdigest()[:16]}.jsonl"


def _matching(pieces: Sequence[str], erasure: Erasure) -> set[str]:
    going = set(filter(erasure.matches, pieces))
    phrases = [wording for wording in erasure.wordings if not wording.any_order]
    # A phrase may run across the cut in a long paragraph.
    pairs = [pair for pair in pairwise(pieces) if going.isdisjoint(pair)]
    return going.union(*(pair for pair in pairs if any(phrase.is_in(" ".join(pair)) for phrase in phrases)))


def _card(path: Path) -> Card | None:
    try:
        with path.open("rb") as file:
            return Card.model_validate_json(file.readline())
    except (FileNotFoundError, ValueError):
        return None


def _parts(path: Path) -> Parts:
    try:
        return _PARTS.validate_json(path.read_bytes().partition(b"\n")[2])
    except (FileNotFoundError, ValueError):
        return {}
