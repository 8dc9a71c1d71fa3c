"""BERT's uncased tokeniser. The `tokenizers` library would cost 10 MB more memory, and a slower start."""

import json
import string
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

LONGEST_WORD = 100
IDEOGRAPHS = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x2CEAF), (0x2F800, 0x2FA1F))


class WordPiece:
    def __init__(self, file: Path) -> None:
        self._ids: dict[str, int] = json.loads(file.read_bytes())["model"]["vocab"]

    def __len__(self) -> int:
        return len(self._ids)

    def ids(self, text: str, most: int) -> list[int]:
        words = "".join(map(_plain, unicodedata.normalize("NFD", text))).split()
        pieces = (piece for word in words for piece in self._pieces(word))
        return [self._ids["[CLS]"], *islice(pieces, most - 2), self._ids["[SEP]"]]

    def _pieces(self, word: str) -> list[int]:
        pieces, start = [], 0
        while start < len(word):
            end = next(self._ends(word, start), None) if len(word) <= LONGEST_WORD else None
            if end is None:
                return [self._ids["[UNK]"]]
            pieces.append(self._ids[_piece(word, start, end)])
            start = end
        return pieces

    def _ends(self, word: str, start: int) -> Iterator[int]:
        """Of the known pieces that begin here, longest first."""
        return (end for end in range(len(word), start, -1) if _piece(word, start, end) in self._ids)


def _piece(word: str, start: int, end: int) -> str:
    return f"##{word[start:end]}" if start else word[:end]


@lru_cache(1024)
def _plain(character: str) -> str:
    """Accents and control characters go, and a punctuation mark or an ideograph is a word of its own."""
    category = unicodedata.category(character)
    if character not in "\t\n\r" and (category in ("Mn", "Cc", "Cf", "Co") or character == "\ufffd"):
        return ""
    ideograph = any(first <= ord(character) <= last for first, last in IDEOGRAPHS)
    return f" {character} " if ideograph or category[0] == "P" or character in string.punctuation else character.lower()
