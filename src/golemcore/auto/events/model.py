"""What is stored of events, and the rules by which they are grouped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import reduce
from http import HTTPStatus

from golemcore.domain.errors import RefusalError

MOST_SUBJECTS, MOST_KINDS = 5, 30
FIRST_SHOWN, LAST_SHOWN = 3, 2
RUNS_AN_HOUR = 12
STORM, OTHER_KINDS = "many subjects at once", "of other kinds"

Fields = tuple[tuple[str, str], ...]
"""A payload, as the path and the value of each field."""


class DeliveryError(RefusalError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Batch:
    """Related events. All are counted and a few are kept, so its size does not grow with their number."""

    subject: str
    kinds: dict[str, int]
    samples: tuple[Fields, ...]
    quiet_at: datetime
    overdue_at: datetime
    deliveries: int = 1

    @property
    def ready_at(self) -> datetime:
        return min(self.quiet_at, self.overdue_at)

    @property
    def events(self) -> int:
        return sum(self.kinds.values())

    def joined(self, later: "Batch") -> "Batch":
        samples = self.samples + later.samples
        return Batch(
            self.subject if self.subject == later.subject else STORM,
            commonest(Counter(self.kinds) + Counter(later.kinds)),
            samples[:FIRST_SHOWN] + samples[FIRST_SHOWN:][-LAST_SHOWN:],
            max(self.quiet_at, later.quiet_at),
            min(self.overdue_at, later.overdue_at),
            self.deliveries + later.deliveries,
        )


def commonest(kinds: Counter[str]) -> dict[str, int]:
    named = dict([pair for pair in kinds.most_common() if pair[0] != OTHER_KINDS][:MOST_KINDS])
    others = kinds.total() - sum(named.values())
    return named | {OTHER_KINDS: others} if others else named


@dataclass(frozen=True)
class Arrival:
    token: str
    """Unlike the id of its row, it is never used again."""
    batch: Batch
    remembered_until: datetime


@dataclass(frozen=True)
class Case:
    """A batch in triage."""

    run: str
    events: int
    evidence: str
    playbook: str | None = None
    """None until it has been chosen."""


@dataclass(frozen=True)
class Queue:
    """A source's batches. It has one case at a time."""

    waiting: tuple[Batch, ...] = ()
    case: Case | None = None
    opened: tuple[datetime, ...] = ()
    """When the latest cases were."""
    gathered: tuple[str, ...] = ()
    """The tokens of the latest arrivals, which a crash may bring a second time."""

    @property
    def next(self) -> Batch:
        return min(self.waiting, key=lambda batch: batch.ready_at)

    @property
    def due(self) -> datetime | None:
        if self.case:
            return self.opened[-1]
        if not self.waiting:
            return None
        if len(self.opened) < RUNS_AN_HOUR:
            return self.next.ready_at
        return max(self.next.ready_at, self.opened[0] + timedelta(hours=1))

    def gathering(self, arrivals: Sequence[Arrival], remember: int) -> "Queue":
        known = set(self.gathered)
        fresh = [arrival for arrival in arrivals if arrival.token not in known]
        return replace(
            self,
            waiting=reduce(_grouped, (arrival.batch for arrival in fresh), self.waiting),
            gathered=(*self.gathered, *(arrival.token for arrival in fresh))[-remember:],
        )

    def opening(self, case: Case, now: datetime) -> "Queue":
        rest = tuple(batch for batch in self.waiting if batch is not self.next)
        return replace(self, waiting=rest, case=case, opened=(*self.opened, now)[-RUNS_AN_HOUR:])


def _grouped(waiting: tuple[Batch, ...], new: Batch) -> tuple[Batch, ...]:
    if related := next((batch for batch in waiting if batch.subject in (new.subject, STORM)), None):
        return tuple(batch.joined(new) if batch is related else batch for batch in waiting)
    # So many subjects at once most likely have one cause, and get one run.
    return (*waiting, new) if len(waiting) < MOST_SUBJECTS else (reduce(Batch.joined, (*waiting, new)),)


@dataclass(frozen=True)
class EventGroup:
    """A row of the store: a source's queue, under the source's name, or one delivery, under its key.

    One insert thus both stores a delivery and finds a duplicate. Once its arrival has joined the queue, the row stays
    as an empty receipt, until that is due to be forgotten.
    """

    id: str
    owner: str
    due: datetime | None
    arrival: Arrival | None = None
    queue: Queue | None = None


def owner_of(source: str) -> str:
    """A source is a person of its own, with none of the owner's memory, files or grants."""
    return f"event:{source}"
