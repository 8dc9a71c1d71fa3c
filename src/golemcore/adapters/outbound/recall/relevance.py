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
WORDING = 0.4
WORDING_ALONE = 0.85
"""What holding all of the query's words is worth, beside meaning and without it."""


def relevant(match: Match, idle_talk: "Vectors | None") -> list[Part]:
    """Best first, or nothing."""
    table, score = match.table, np.where(match.open, scores(match), -np.inf)
    rows = np.union1d(best(score, CANDIDATES), best(np.where(match.open, match.similarity + match.share, -1), 10))
    rows = rows[match.open[rows]]
    strength = _strength(match, rows, idle_talk)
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
    return [table.part(row) for row in found[best(score[found], len(found))]]


def _strength(match: Match, rows: Rows, idle_talk: "Vectors | None") -> Scores:
    """Likeness in meaning, beyond what the query has with idle talk, and the share of its words."""
    share, vector = match.share[rows], match.query.vector
    if vector is None or idle_talk is None or not len(match.shortlist):
        return WORDING_ALONE * share
    floor = min(max(float(cosines(idle_talk, vector).max()), 0), 0.99)
    strength: Scores = ((match.similarity[rows] - floor) / (1 - floor)).clip(0) + WORDING * share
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

    return match.open[rows] & np.array([tells(row) for row in rows], bool)
