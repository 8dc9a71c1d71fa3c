"""Text is quoted and erased by the piece, and indexed by the part."""

import re
from collections.abc import Iterable, Iterator

PIECE = 700
PART = 4000
"""With its heading, a part stays within one of LightRAG's chunks, and so costs one model call."""

_ENDINGS = ("\n", ". ", "。", "? ", "! ", " ")


def pieces_of(text: str) -> Iterator[str]:
    """Paragraphs. A long one is cut at a line's end, or failing that at a sentence's or a word's."""
    for paragraph in re.split(r"\n\s*\n", text):
        start = 0
        while start < len(paragraph):
            end = start + PIECE
            if end < len(paragraph):
                cuts = (paragraph.rfind(ending, start + PIECE // 3, end) + 1 for ending in _ENDINGS)
                end = next(filter(None, cuts), end)
            if piece := paragraph[start:end].strip():
                yield piece
            start = end


def parts_of(pieces: Iterable[str]) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for piece in pieces:
        if size + len(piece) > PART:
            yield part
            part, size = [], 0
        part.append(piece)
        size += len(piece) + len("\n\n")
    if part:
        yield part
