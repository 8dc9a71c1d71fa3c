"""One owner's index in memory, as columns: about 170 bytes for a short message."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from golemcore.adapters.outbound.recall.file import HEAD, DamageError, Part, Snapshot, State
from golemcore.domain.ports.embedding import Vectors

Scores = NDArray[np.float32]
Rows = NDArray[np.intp]

PAUSE = 3 * 3600
"""A longer silence ends an episode of a conversation."""
_HEAD = np.dtype(
    [(name, "<i8") for name in ("entry", "at")]
    + [(name, "<u4") for name in ("conversation", "speaker", "start", "stop", "terms")]
    + [(name, "?") for name in ("outside", "asks", "shrugs", "personal")]
)


class Table:
    """A row for each part of a message, in the journal's order. The first rows have vectors, and soon all."""

    def __init__(self, state: State) -> None:
        self.state = state._replace(last=0, embedded=0)
        self.ids = np.empty(0, np.int64)
        self.heads = np.empty(0, _HEAD)
        self._terms = np.empty(0, np.uint32)
        self._signs = _signs(np.empty((0, state.dimension), np.int8))
        self._arrange()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def embedded(self) -> int:
        return int(self._signs.shape[1])

    @property
    def size(self) -> int:
        return sum(column.nbytes for column in vars(self).values() if isinstance(column, np.ndarray))

    def follow(self, snapshot: Snapshot) -> None:
        """Read what the file has gained."""
        state = snapshot.state
        if state.last > self.state.last:
            ids, heads, terms = [self.ids], [self.heads], [self._terms]
            for numbers, records in snapshot.records_after(self.state.last):
                ids.append(np.array(numbers, np.int64))
                heads.append(np.frombuffer(b"".join(record[: HEAD.size] for record in records), _HEAD))
                terms.append(np.frombuffer(b"".join(record[HEAD.size :] for record in records), "<u4"))
            self.ids, self._terms = np.concatenate(ids), np.concatenate(terms)
            self.heads = np.frombuffer(b"".join(page.data for page in heads), _HEAD)
            self._arrange()
        if state.embedded > self.state.embedded:
            pages = (unpack(b"".join(page), len(page)) for _, page in snapshot.vectors_after(self.state.embedded))
            self._signs = np.concatenate([self._signs, *map(_signs, pages)], axis=1)
        if self.embedded != np.searchsorted(self.ids, state.embedded, "right"):
            raise DamageError("parts and vectors do not match")
        self.state = state

    def holding(self, term: int) -> tuple[Rows, Rows]:
        """The rows that hold a term, and how often. One sweep takes a millisecond for 100,000 messages."""
        rows = np.searchsorted(self._ends, np.flatnonzero(self._terms == term), "right")
        return np.unique(rows, return_counts=True)

    def open_rows(self, in_view: Collection[int]) -> NDArray[np.bool_]:
        """Those that a turn may be told unasked."""
        entries = self.heads["entry"]
        closed: NDArray[np.bool_] = self.heads["outside"] | np.isin(entries, np.fromiter(in_view, np.int64))
        return ~closed

    def part(self, row: int) -> Part:
        head = self.heads[row]
        return Part(int(self.ids[row]), int(head["entry"]), int(head["start"]), int(head["stop"]))

    def neighbour(self, rows: Rows, step: int) -> Rows:
        """The row that many steps on in the same episode, or else the row itself."""
        place = self._place[rows]
        there = (place + step).clip(0, len(self) - 1)
        return np.where(self.episode[there] == self.episode[place], self.order[there], rows)

    def terms_of(self, row: int) -> list[int]:
        end = int(self._ends[row])
        return [int(term) for term in self._terms[end - int(self.heads["terms"][row]) : end]]

    def rough_similarity(self, query: Vectors) -> Scores:
        """From signs alone: the share that differ estimates the angle between two vectors."""
        differing = np.zeros(self.embedded, np.uint16)
        for column, word in zip(self._signs, _signs(query[None])[:, 0], strict=True):
            differing += np.bitwise_count(column ^ word)
        cosines: Scores = np.cos(differing.astype(np.float32) * np.float32(np.pi / len(query)))
        return cosines

    def _arrange(self) -> None:
        """`order` lists the rows conversation by conversation, and `episode` numbers its unbroken stretches."""
        self._ends = np.cumsum(self.heads["terms"], dtype=np.int64)
        self.order = np.argsort(self.heads["conversation"], kind="stable")
        self._place = np.empty(len(self), np.int32)
        self._place[self.order] = np.arange(len(self))
        conversation, at = self.heads["conversation"][self.order], self.heads["at"][self.order]
        self.episode = np.zeros(len(self), np.int32)
        self.episode[1:] = np.cumsum((conversation[1:] != conversation[:-1]) | (np.abs(np.diff(at)) > PAUSE))


def pack(vectors: Vectors) -> list[bytes]:
    """A byte for each number. The scale need not be kept, because the length is known to be one."""
    scaled = vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(1e-9))
    return [row.tobytes() for row in scaled.round().astype(np.int8)]


def unpack(packed: bytes, count: int) -> NDArray[np.int8]:
    return np.frombuffer(packed, np.int8).reshape(count, -1)


def _signs(vectors: NDArray[np.int8 | np.float32]) -> NDArray[np.uint64]:
    """A column for each vector, so that a comparison runs along whole rows."""
    bits = np.packbits(vectors > 0, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return np.ascontiguousarray(words.T)
