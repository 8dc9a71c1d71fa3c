"""What a text asks of the index."""

from dataclasses import dataclass
from datetime import datetime

from golemcore.adapters.outbound.recall.dates import Period, periods
from golemcore.adapters.outbound.recall.grammar import asks_for_oneself, is_question
from golemcore.adapters.outbound.recall.words import code, terms
from golemcore.domain.ports.embedding import Vectors

LONGEST_QUERY, MOST_TERMS = 2000, 32


@dataclass(frozen=True)
class Query:
    terms: tuple[int, ...]
    periods: tuple[Period, ...]
    asks: bool
    personal: bool
    latin: bool
    """Whether most of its terms are in the Latin script."""
    encoder: str = ""
    vector: "Vectors | None" = None


def read_query(text: str, now: datetime) -> Query:
    """Of a long text it takes the beginning and the end, where people put what they want."""
    if len(text) > LONGEST_QUERY:
        text = f"{text[: LONGEST_QUERY // 2]} {text[-LONGEST_QUERY // 2 :]}"
    words = terms(text)
    latin = 2 * sum(map(str.isascii, words)) >= len(words)
    codes = tuple(dict.fromkeys(map(code, words)))
    if len(codes) > MOST_TERMS:
        codes = codes[: MOST_TERMS // 2] + codes[-MOST_TERMS // 2 :]
    return Query(codes, tuple(periods(text, now)[:MOST_TERMS]), is_question(text), asks_for_oneself(text), latin)
