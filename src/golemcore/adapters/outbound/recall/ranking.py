"""Puts the parts of a past in order. Scores are in standard deviations."""

import numpy as np

from golemcore.adapters.outbound.recall.file import Part
from golemcore.adapters.outbound.recall.matching import Match, best, cosines, standard
from golemcore.adapters.outbound.recall.table import Scores, Table

NEIGHBOURS = (0.3, 0.2)
"""The share of a score that passes to the messages one and two steps away."""
NAMED_SPEAKER, NAMED_DATE, LENGTH, FEEDBACK = 1.5, 2.0, 0.5, 0.7
FIRST_RESULTS = 5


def search(match: Match, limit: int) -> list[Part]:
    """The best part of each message, with some to spare for messages that have several."""
    return [match.table.part(row) for row in best(scores(match), 2 * limit + 100)]


def scores(match: Match) -> Scores:
    own, circumstances = standard(match.similarity) + match.word_scores(), _circumstances(match)
    first = _with_neighbours(match.table, own) + circumstances
    if len(match.shortlist) <= FIRST_RESULTS:
        return first
    # What resembles the first results is likely to belong with them, in whatever words it was said.
    theme = match.vectors[best(first[match.shortlist], FIRST_RESULTS)].mean(axis=0)
    own[match.shortlist] += FEEDBACK * standard(cosines(match.vectors, theme)).clip(0)
    return _with_neighbours(match.table, own) + circumstances


def _with_neighbours(table: Table, own: Scores) -> Scores:
    in_order = own[table.order]
    spread, lent = in_order.copy(), in_order.clip(0)
    for step, share in enumerate(NEIGHBOURS, 1):
        passes = (table.episode[step:] == table.episode[:-step]) * np.float32(share)
        spread[step:] += passes * lent[:-step]
        spread[:-step] += passes * lent[step:]
    result = np.empty_like(own)
    result[table.order] = standard(spread)
    return result


def _circumstances(match: Match) -> Scores:
    """Who spoke, when, and whether they said much. Matches by meaning favour short remarks that tell little."""
    heads = match.table.heads
    found: Scores = np.log(heads["terms"] + 3, dtype=np.float32)
    found *= LENGTH
    found[match.by_named_speaker] += NAMED_SPEAKER
    if match.query.periods:
        found += NAMED_DATE * match.nearness_in_time()
    return found
