"""BM25 over the words of each answer's texts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from golemcore.domain.ports.embedding import Vectors

STEM = 5
SATURATION, LENGTH_PENALTY = 1.2, 0.75

# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def terms(text: str) -> set[int]:
    """The starts of words and of neighbouring pairs, hashed. A word's start stands in for its stem in any language."""
    stems = [word[:STEM] for word in _WORD.findall(text.casefold())]
    return set(map(hash, (*stems, *pairwise(stems))))


@dataclass(frozen=True, slots=True)
class Bag:
    terms: NDArray[np.int64]
    counts: Vectors

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Bag":
        counts = Counter(term for text in texts for term in terms(text))
        return cls(np.fromiter(counts, np.int64), np.fromiter(counts.values(), np.float32))


class Lexicon:
    """An inverted index in three arrays, sorted by term."""

    def __init__(self, bags: Sequence[Bag]) -> None:
        every = np.concatenate([bag.terms for bag in bags])
        order = every.argsort()
        self._terms = every[order]
        self._rows = np.repeat(np.arange(len(bags), dtype=np.int32), [len(bag.terms) for bag in bags])[order]
        self._counts = np.concatenate([bag.counts for bag in bags])[order]
        self.lengths = np.bincount(self._rows, self._counts, len(bags))

    def postings(self, wanted: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.int32], Vectors]:
        """For each match: which of the wanted terms it is, the bag that has it, and how often."""
        starts, ends = self._terms.searchsorted(wanted), self._terms.searchsorted(wanted, "right")
        sizes = ends - starts
        which = np.repeat(np.arange(len(wanted)), sizes)
        places = np.arange(len(which)) + (ends - sizes.cumsum())[which]
        return which, self._rows[places], self._counts[places]


def bm25(text: str, layers: Sequence[tuple[Lexicon, NDArray[np.intp]]]) -> NDArray[np.float64]:
    """A score for each row of the first layer. A later layer's bags replace the rows that it names.

    Scores are divided by the weight of the query, so that they compare across messages and sizes of library.
    """
    wanted, size = np.fromiter(terms(text), np.int64), len(layers[0][1])
    lengths, top = np.zeros(size), np.zeros(size, np.intp)
    for depth, (lexicon, rows) in enumerate(layers):
        lengths[rows], top[rows] = lexicon.lengths, depth
    matches = []
    for depth, (lexicon, rows) in enumerate(layers):
        which, bags, counts = lexicon.postings(wanted)
        found = rows[bags]
        shown = top[found] == depth if depth < len(layers) - 1 else slice(None)
        matches.append((which[shown], found[shown], counts[shown]))
    which, found, counts = map(np.concatenate, zip(*matches, strict=True))
    rarity = np.log((size + 1) / (np.bincount(which, minlength=len(wanted)) + 0.5))
    damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths / max(lengths.mean(), 1))
    scores = np.bincount(found, rarity[which] * counts / (counts + damping[found]), size)
    return scores / max(float(np.linalg.norm(rarity)), 1e-9)
