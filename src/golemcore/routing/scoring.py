"""Ranks the answers for a message, and says how likely the best one is to be right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from golemcore.domain.model.skills import Candidate, Search
from golemcore.domain.ports.embedding import Vectors
from golemcore.routing.lexicon import bm25
from golemcore.routing.profiles import Table

CANDIDATES, SHORTLIST = 10, 24
NEAREST, WORDS = 0.25, 0.35
NO_SKILL, TEMPERATURE, SURE = 0.36, 0.06, 0.9


def by_words(text: str, library: Table) -> tuple[Candidate, ...]:
    scores = bm25(text, [(library.lexicon, np.arange(len(library.answers)))])
    found = ((library.answers[row], float(scores[row])) for row in _best(scores, CANDIDATES + 1))
    return tuple(Candidate(name, score) for name, score in found if name and score > 0)[:CANDIDATES]


def rank(text: str, query: Vectors, library: Table, overlays: Sequence[Table]) -> Search:
    """An overlay's profiles stand in for the library's."""
    layers = [(library, np.arange(len(library.answers)))]
    layers += [(table, np.array([library.rows[answer] for answer in table.answers])) for table in overlays]
    meaning = np.zeros(len(library.answers))
    for table, rows in layers:
        assert table.centroids is not None
        meaning[rows] = table.centroids @ query
    words = WORDS * bm25(text, [(table.lexicon, rows) for table, rows in layers])

    def nearest(answer: str | None) -> float:
        table = next(table for table, _ in reversed(layers) if answer in table.rows)
        return float(table.profiles[table.rows[answer]].closeness(query).max())

    shortlist = [
        Candidate(name, float((1 - NEAREST) * meaning[row] + NEAREST * nearest(name) + words[row]))
        for row in _best(meaning + words, SHORTLIST)
        if (name := library.answers[row])
    ]
    shortlist.sort(key=lambda candidate: -candidate.score)
    scores = np.array([max(NO_SKILL, 0.75 * nearest(None)), *(candidate.score for candidate in shortlist)])
    sure = 1 / np.exp((scores - scores.max()) / TEMPERATURE).sum() >= SURE
    return Search(tuple(shortlist[:CANDIDATES]), shortlist[0].name if scores.argmax() else None, bool(sure))


def _best(scores: NDArray[np.float64], count: int) -> list[int]:
    rows = np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return sorted(map(int, rows), key=lambda row: (-scores[row], row))
