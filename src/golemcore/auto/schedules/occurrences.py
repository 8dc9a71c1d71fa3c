"""How an occurrence begins, is skipped and ends. A step is stored together with its ledger lines, or not at all."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from golemcore.auto.runs import Result
from golemcore.auto.schedules.model import News, Occurrence, Schedule
from golemcore.auto.schedules.timing import shown
from golemcore.domain.model.messages import Ending

MOST_FAILURES = 3
# A site that is down for a while costs nothing, and is likely to come back.
MOST_FAILED_POLLS = 10
MOST_LISTED = 100
LATE = timedelta(minutes=10)

MISSED = "missed, and a later run stands for it"
BUSY = "the run before it was still going"
NOT_ALLOWED = "its person or chat is no longer allowed"


@dataclass(frozen=True)
class Step:
    job: Schedule
    lines: tuple[str, ...] = ()


def slot_begun(job: Schedule, now: datetime) -> Step:
    """Of the slots that have come, only the latest runs."""
    *missed, latest = _labels(job, now)
    late = not missed and job.next_at and now - job.next_at > LATE
    step = _begun(job.from_now(now), Occurrence(latest, in_slot=True), f"\n\n(This was due {latest}.)" if late else "")
    return Step(step.job, (*(f"{label}: skipped, {MISSED}" for label in missed), *step.lines))


def slots_skipped(job: Schedule, now: datetime, reason: str) -> Step:
    return Step(job.from_now(now), tuple(f"{label}: skipped, {reason}" for label in _labels(job, now)))


def request_begun(job: Schedule) -> Step:
    return _begun(replace(job, requested=""), Occurrence(job.requested))


def request_skipped(job: Schedule, reason: str) -> Step:
    return Step(replace(job, requested=""), (f"{job.requested}: skipped, {reason}",))


def run_ended(job: Schedule, result: Result) -> Step:
    if result.ending is Ending.STOPPED:
        return ended(job, "stopped")
    if result.ending is not Ending.ANSWERED:
        return failed(job, result.text, MOST_FAILURES, outside=result.outside)
    # Only now is a change dealt with, so a watch whose run failed finds it again.
    job = replace(job, failures=0, page=job.running.page if job.running else None)
    if "stay_silent" in result.tools or not result.text.strip():
        return ended(job, "ran, and stayed silent")
    return ended(_telling(job, result.text, result.outside), "ran, and answered")


def failed(job: Schedule, cause: str, most: int, *, outside: bool = False) -> Step:
    job, outside = replace(job, failures=job.failures + 1), outside or job.outside
    if job.failures >= most and job.timing.repeats and job.enabled:
        report = f"The schedule {job.title} failed {job.failures} times in a row, so I paused it. {cause}"
        job = _telling(job.paused(), f"{report}\n\nTo go on: /cron enable {job.id}", outside)
    elif job.failures == 1 or not (job.timing.repeats and job.running and job.running.in_slot):
        job = _telling(job, f"The schedule {job.title} failed. {cause}", outside)
    return ended(job, "failed" if outside else f"failed: {' '.join(cause.split())[:200]}")


def ended(job: Schedule, how: str) -> Step:
    assert job.running, "only an occurrence that has begun can end"
    return Step(replace(job, running=None), (f"{job.running.label}: {how}",))


def _begun(job: Schedule, occurrence: Occurrence, postscript: str = "") -> Step:
    job = replace(job, begun=job.begun + 1, running=occurrence)
    return ended(_telling(job, job.text + postscript, job.outside), "reminded") if job.remind else Step(job)


def _telling(job: Schedule, text: str, outside: bool) -> Schedule:
    return replace(job, untold=News(job.run_name, text, outside))


def _labels(job: Schedule, now: datetime) -> list[str]:
    zone = job.timing.zone
    labels = [shown(slot, zone) for slot in islice(job.timing.slots(job.next_at, now), MOST_LISTED + 1)]
    if len(labels) > MOST_LISTED:
        labels[-1:] = f"{labels[-1]} and those after it", shown(now, zone)
    return labels
