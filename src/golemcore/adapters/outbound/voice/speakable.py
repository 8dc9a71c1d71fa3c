"""Turns an answer's Markdown into what a person would say if asked to read it out."""

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.token import Token

# About three minutes, and within every provider's limit for one request.
LONGEST_SPEECH = 3000
# Parsing runs on the event loop, and what lies beyond this would hardly ever be reached.
LONGEST_MARKDOWN = 20_000

_ADDRESS = re.compile(r"\b(?:[a-z]{2,10}://|www\.)\S*[^\s.,;:!?)]", re.IGNORECASE)
_LAYOUT_TAG = re.compile(r"</?(?:br|b|i|u|p|em|strong|sub|sup|kbd|details|summary)\s*/?>", re.IGNORECASE)
_TASK_BOX = re.compile(r"^\[[ xX]\] ")
# A mark between numbers is arithmetic, and has to be heard.
_MARKUP = re.compile(r"(?P<arithmetic>\d ?[*^<>] ?(?=\d))|[*_#`~|\\^<>\[\]{}•\u2190-\u21ff\ufe0f\u20e3]|\(\s*\)")
_UP_TO_LAST_STOP = re.compile(r".*(?:[.!?…](?=\s)|[。！？])", re.DOTALL)
_PAUSES = ".!?…:;,。！？："


def speakable(markdown: str) -> str:
    """One line for each paragraph, heading, item or row. Empty if there is nothing to say."""
    lines = filter(None, map(_plain, _blocks(markdown[:LONGEST_MARKDOWN])))
    text = "\n".join(line if line.rstrip("\"'”’)")[-1:] in _PAUSES else f"{line}." for line in lines)
    if len(text) <= LONGEST_SPEECH:
        return text
    start = text[:LONGEST_SPEECH]
    sentences = _UP_TO_LAST_STOP.match(start)
    return sentences[0] if sentences and sentences.end() > LONGEST_SPEECH // 2 else start


def _blocks(markdown: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    pieces: list[str] = []
    for token in parser.parse(markdown):
        if token.type == "inline":
            pieces.append("".join(map(_words, token.children or [])))
        elif token.type in ("paragraph_close", "heading_close", "tr_close"):
            yield ", ".join(filter(None, pieces))
            pieces = []


def _words(token: "Token") -> str:
    if token.type in ("softbreak", "hardbreak"):
        return " "
    return token.content if token.type in ("text", "code_inline", "image") else ""


def _plain(block: str) -> str:
    text = _LAYOUT_TAG.sub(" ", _ADDRESS.sub("", _TASK_BOX.sub("", block)))
    text = _MARKUP.sub(lambda found: found["arithmetic"] or " ", text)
    text = "".join(" " if _is_picture(character) else character for character in text)
    text = re.sub(r" (?=[.,;:!?](?: |$))", "", " ".join(text.split()))
    return text if any(map(str.isalnum, text)) else ""


def _is_picture(character: str) -> bool:
    """Emoji with their skin tones and joiners, and the like. Signs that stand for a word, such as ° and €, are not."""
    return character not in "°℃℉№" and (unicodedata.category(character) in ("So", "Sk") or character == "\u200d")
