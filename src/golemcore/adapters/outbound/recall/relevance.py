"""Decides whether the past has anything to say to a message. A rank cannot: something always comes first."""

import numpy as np
from numpy.typing import NDArray

from golemcore.adapters.outbound.recall.file import Part
from golemcore.adapters.outbound.recall.matching import Match, best, cosines
from golemcore.adapters.outbound.recall.ranking import scores
from golemcore.adapters.outbound.recall.table import Rows, Scores
from golemcore.domain.ports.embedding import Vectors

CANDIDATES = 60
SPEAKS, JOINS = 0.42, 0.25
"""The strength that one part needs for recall to speak, and that others then need to join it."""
TASTE, MOST_TASTES = 0.28, 3
"""The cosine from which a taste bears on a personal question."""
WORDING = 0.4
WORDING_ALONE = 0.85
"""What holding all of the query's words is worth, beside meaning and without it."""


def relevant(match: Match, idle_talk: "Vectors | None") -> list[Part]:
    """Best first, or nothing."""
    vector = match.query.vector
    floor = None if vector is None or idle_talk is None else float(cosines(idle_talk, vector).max().clip(0, 0.99))
    rows = dict.fromkeys([*_tastes(match, floor), *_matches(match, floor)])
    return [match.table.part(row) for row in rows]


def _tastes(match: Match, floor: float | None) -> list[int]:
    """Advice turns on what people have told of themselves, which shares no word with the question."""
    if not match.query.personal or floor is None or floor >= TASTE:
        return []
    rows = match.shortlist
    rows = rows[match.table.heads["personal"][rows] & (match.similarity[rows] >= TASTE)]
    rows = rows[_telling(match, rows)]
    return [int(row) for row in rows[best(match.similarity[rows], MOST_TASTES)]]


def _matches(match: Match, floor: float | None) -> list[int]:
    table, score = match.table, np.where(match.open, scores(match), -np.inf)
    rows = np.union1d(best(score, CANDIDATES), best(np.where(match.open, match.similarity + match.share, -1), 10))
    rows = rows[match.open[rows]]
    strength = _strength(match, rows, floor)
    telling = _telling(match, rows)
    # An earlier copy of the question counts only through its answer.
    replies = table.neighbour(rows, 1)
    answered = _telling(match, replies) & ~table.heads["asks"][replies] & (replies != rows)
    strength[~(telling | answered)] = 0
    if not (strength >= SPEAKS).any():
        return []
    chosen = rows[strength >= JOINS]
    before, after = table.neighbour(chosen, -1), table.neighbour(chosen, 1)
    found = np.unique(np.concatenate([chosen, before[_telling(match, before)], after[_telling(match, after)]]))
    return [int(row) for row in found[best(score[found], len(found))]]


def _strength(match: Match, rows: Rows, floor: float | None) -> Scores:
    """Likeness in meaning, beyond what the query has with idle talk, and the share of its words."""
    share = match.share[rows]
    if floor is None or not len(match.shortlist):
        return WORDING_ALONE * share
    likeness = match.similarity[rows] * np.isin(rows, match.shortlist)
    strength: Scores = ((likeness - floor) / (1 - floor)).clip(0) + WORDING * share
    if not match.query.latin:
        # The encoder may not read this script, so its silence is no objection.
        strength = np.maximum(strength, WORDING_ALONE * share)
    return np.where(rows < match.table.embedded, strength, WORDING_ALONE * share)


def _telling(match: Match, rows: Rows) -> NDArray[np.bool_]:
    """Which rows may be shown, and say something that the query does not."""
    asked = set(match.query.terms)

    def tells(row: int) -> bool:
        head, held = match.table.heads[row], set(match.table.terms_of(row))
        if head["shrugs"] or not held:
            return False
        if head["asks"]:
            return len(held - asked) > len(held & asked)
        return match.query.asks or bool(held - asked)

    return np.array([match.open[row] and tells(row) for row in rows], bool)
