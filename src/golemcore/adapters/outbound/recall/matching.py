"""How well each part of an owner's past matches a query, by its words and by its meaning."""

from collections.abc import Collection

import numpy as np

from golemcore.adapters.outbound.recall.file import Snapshot
from golemcore.adapters.outbound.recall.query import Query
from golemcore.adapters.outbound.recall.table import Rows, Scores, Table, unpack
from golemcore.domain.ports.embedding import Vectors

SATURATION, LENGTH_PENALTY = 1.2, 0.5
"""BM25's k1 and b."""
BEST_WORDS = 6
SHORTLIST = 300
TOLD_AFTER, TOLD_BEFORE = 7 * 86400, 2 * 86400
"""People tell of an event for some days after it, and for fewer before."""
UNSEEN_PARTS = 100
"""In a short past every word looks rare or common by chance, so shares are counted as if it were this much longer."""


class Match:
    """Each array has a value for every row of the table."""

    def __init__(self, table: Table, snapshot: Snapshot, query: Query, in_view: Collection[int] | None = None) -> None:
        """With `in_view`, those entries and all outside content are closed to the search."""
        self.table, self.query = table, query
        self.open = np.ones(len(table), bool) if in_view is None else table.open_rows(in_view)
        self.by_named_speaker = np.zeros(len(table), bool)
        self.words: Scores = np.zeros(len(table), np.float32)
        self.share: Scores = np.zeros(len(table), np.float32)
        """How much of the query's wording a row holds, with rare words counting for more."""
        self.similarity: Scores = np.zeros(len(table), np.float32)
        self.shortlist: Rows = np.empty(0, np.intp)
        self.vectors: Vectors = np.empty((0, 0), np.float32)
        """Those of the shortlist, whose similarity is exact."""
        self._match_words()
        state = table.state
        if query.vector is not None and (query.encoder, len(query.vector)) == (state.encoder, state.dimension):
            self._match_meaning(query.vector, snapshot)

    def _match_words(self) -> None:
        count, lengths = len(self.table), self.table.heads["terms"].astype(np.float32)
        speakers, usual, total = np.ascontiguousarray(self.table.heads["speaker"]), max(lengths.mean(), 1), 0.0
        for term in self.query.terms:
            rows, times = self.table.holding(term)
            damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths[rows] / usual)
            rarity = np.log1p((count - len(rows) + 0.5) / (len(rows) + 0.5))
            if (spoken := speakers == term).any():
                # People seldom say their own name, so its mentions point away from them.
                self.by_named_speaker |= spoken
                spoken[rows] = True
                rarity, rows, times, damping = 0, np.flatnonzero(spoken), np.ones(1, np.intp), np.ones(1)
            self.words[rows] += rarity * times / (times + damping)
            total += (weight := np.log((count + UNSEEN_PARTS) / (len(rows) + 1)))
            self.share[rows] += weight
        self.share /= total or 1

    def _match_meaning(self, vector: Vectors, snapshot: Snapshot) -> None:
        if not (embedded := self.table.embedded):
            return
        rough = self.table.rough_similarity(vector)
        self.similarity[:embedded], self.similarity[embedded:] = rough, rough.mean()
        promise = np.where(self.open, standard(self.similarity) + self.word_scores(), -np.inf)[:embedded]
        self.shortlist = np.sort(best(promise, SHORTLIST))
        if self.query.personal:
            personal = np.flatnonzero(self.table.heads["personal"][:embedded])
            self.shortlist = np.union1d(self.shortlist, personal[best(promise[personal], SHORTLIST // 2)])
        packed = snapshot.vectors(self.table.ids[self.shortlist].tolist())
        self.vectors = unpack(packed, len(self.shortlist)).astype(np.float32)
        self.vectors /= np.linalg.norm(self.vectors, axis=1, keepdims=True).clip(1e-9)
        self.similarity[self.shortlist] = cosines(self.vectors, vector)

    def nearness_in_time(self) -> Scores:
        """One within a period that the query names, and falling away around it."""
        at, distance = self.table.heads["at"].astype(np.float32), np.full(len(self.table), 50, np.float32)
        for first, last in self.query.periods:
            np.minimum(distance, np.maximum((first - at) / TOLD_BEFORE, (at - last) / TOLD_AFTER), out=distance)
        nearness: Scores = np.exp(-distance.clip(0))
        return nearness

    def word_scores(self) -> Scores:
        """On the scale of standard deviations, however few rows hold a word."""
        return self.words * np.float32(BEST_WORDS / (self.words.max() or 1))


def cosines(rows: Vectors, vector: Vectors) -> Scores:
    # A matrix product would wake the linear algebra library's threads, which costs more than the sums.
    products: Scores = np.einsum("ij,j->i", rows, vector)
    return products


def standard(scores: Scores) -> Scores:
    deviations: Scores = (scores - scores.mean()) / (scores.std() + np.float32(1e-6))
    return deviations


def best(scores: Scores, count: int) -> Rows:
    """Best first, and among equals the newest."""
    rows = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return rows[np.lexsort((-rows, -scores[rows]))]
