"""Text with its formatting kept beside it, so that nothing ever needs escaping."""

import re
from dataclasses import dataclass
from typing import Literal

Style = Literal["bold", "italic", "strikethrough", "code", "pre", "text_link", "blockquote"]

# Telegram takes a message of nothing but zero-width characters for an empty one.
VISIBLE = re.compile(r"[^\s\u180e\u200b-\u200f\u202a-\u202e\u2060\u2800\ufeff\ufffc]")


@dataclass(frozen=True)
class Span:
    """A styled stretch of text, measured in UTF-16 units. `detail` is a link's URL or a code block's language."""

    style: Style
    offset: int
    length: int
    detail: str = ""

    @property
    def end(self) -> int:
        return self.offset + self.length


@dataclass(frozen=True)
class RichText:
    """Spans nest and never cross. They come in order of offset, the outer before the inner."""

    text: str
    spans: tuple[Span, ...] = ()


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def is_blank(text: str) -> bool:
    return VISIBLE.search(text) is None


def mend_surrogates(text: str) -> str:
    """Joins surrogate pairs into characters, and replaces lone halves, which UTF-8 cannot carry."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
