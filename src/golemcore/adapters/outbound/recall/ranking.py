"""Scores every part of an owner's past for one query."""

import numpy as np

from golemcore.adapters.outbound.recall.file import Part
from golemcore.adapters.outbound.recall.table import Table
from golemcore.adapters.outbound.recall.words import code, terms


def sharing_words(table: Table, text: str, share: float) -> list[Part]:
    """The parts that hold more than this share of the query's terms, best first."""
    wanted, held = set(terms(text)), np.zeros(len(table))
    for term in wanted:
        held[table.holding(code(term))[0]] += 1 / len(wanted)
    rows = [row for row in np.argsort(-held)[:1000] if held[row] > share]
    return [Part(int(table.ids[row]), *table.heads[["entry", "start", "stop"]][row].item()) for row in rows]
