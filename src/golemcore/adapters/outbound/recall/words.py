"""Text as search terms, in any script, and long text as parts."""

import re
import unicodedata
import zlib
from functools import lru_cache

from golemcore.adapters.outbound.recall.grammar import EMPTY_CHARACTERS, EMPTY_PHRASES, EMPTY_WORDS, stem

LONGEST_PART = 450

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Thai, Lao, Burmese, Khmer and kana have no spaces, and Korean joins its particles to the word.
_UNSPACED = f"{_HAN}\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"
_RUNS = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")
_CLITICS = re.compile(r"\b\w{1,6}n['’]t\b|['’](?:s|re|ve|ll|d|m)\b")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
_BREAKS = tuple(map(re.compile, (r"\n|[.!?]\s|[。！？]", r"[\s，、]")))


def fold(text: str) -> str:
    """Without case, accents and differences of width."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", apart))


def terms(text: str) -> list[str]:
    """Stems of the words that carry meaning. Where words are not set apart: pairs of characters, and ideographs."""
    found = []
    for unspaced, word in _RUNS.findall(EMPTY_PHRASES.sub(" ", _CLITICS.sub(" ", fold(text)))):
        if unspaced:
            found += _pieces_of(unspaced)
        elif term := _term(word):
            found.append(term)
    return found


def code(term: str) -> int:
    """What the index keeps in place of a term."""
    return zlib.crc32(term.encode(errors="replace"))


def parts(text: str) -> list[tuple[int, int]]:
    """Spans that cover the text, cut after a sentence where there is one, or else after a word."""
    spans, start = [], 0
    while len(text) - start > LONGEST_PART:
        limit = start + LONGEST_PART
        cuts = ([cut.end() for cut in kind.finditer(text, start + LONGEST_PART // 2, limit)] for kind in _BREAKS)
        end = next((found[-1] for found in cuts if found), limit)
        spans.append((start, end))
        start = end
    return [(start, end) for start, end in (*spans, (start, len(text))) if text[start:end].strip()]


@lru_cache(4096)
def _term(word: str) -> str:
    return "" if word in EMPTY_WORDS else stem(word)


def _pieces_of(run: str) -> list[str]:
    pairs = [run[at : at + 2] for at in range(len(run) - 1)]
    singles = _IDEOGRAPH.findall(run) if pairs else [run]
    return [piece for piece in (*pairs, *singles) if not _is_glue(piece)]


def _is_glue(piece: str) -> bool:
    """A particle beside an ideograph makes no word, but beside kana it may be a syllable of one."""
    empty = [character in EMPTY_CHARACTERS for character in piece]
    return all(empty) or (any(empty) and bool(_IDEOGRAPH.search(piece)))
