"""Runs the schedules that are due. With nothing due, a tick is one look at an index."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from golemcore.auto.runs import NOT_UNATTENDED, Run, Runs
from golemcore.auto.schedules import occurrences
from golemcore.auto.schedules.book import ScheduleBook
from golemcore.auto.schedules.model import Occurrence, Schedule
from golemcore.auto.schedules.occurrences import BUSY, MOST_FAILED_POLLS, NOT_ALLOWED, Step
from golemcore.auto.schedules.watching import Polls
from golemcore.domain.model.messages import Brief, Origin
from golemcore.domain.model.people import Person
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.jobs import LogLine
from golemcore.domain.ports.web import Pages
from golemcore.security.addresses import AddressGuard
from golemcore.security.screening import as_data

MOST_IN_HAND = 500
# A smaller step back is waited out, so that nothing fires twice. After a larger one, waiting could take years.
CORRECTION = timedelta(hours=3)

LABEL = """[SCHEDULED] The schedule {title} is running ({label}). It is set up already, and this is no request to \
schedule anything. Do what it says now. Your answer goes to the person; if there is nothing worth saying, call \
stay_silent."""


class _OvertakenError(Exception):
    """Someone changed the job since we read it. The next tick starts from their version."""


class ScheduleDriver:
    def __init__(self, book: ScheduleBook, runs: Runs, web: Pages, address_guard: AddressGuard, clock: Clock) -> None:
        self._store = book.store
        self._runs = runs
        self._polls = Polls(web, address_guard, book.mask)
        self._clock = clock
        self._latest: datetime | None = None

    async def tick(self, now: datetime) -> None:
        now = now.astimezone(UTC)
        if not self._latest or self._latest - now > CORRECTION:
            await self._follow_clock_back(now)
            self._latest = now
        self._latest = max(self._latest, now)
        jobs = await self._store.due(now, MOST_IN_HAND)
        self._polls.keep_only({job.run_name for job in jobs if job.running and not job.removed})
        for job in jobs:
            with suppress(_OvertakenError):
                await self._advance(job, now)

    async def close(self) -> None:
        await self._polls.close()

    async def _follow_clock_back(self, now: datetime) -> None:
        def corrected(job: Schedule) -> Schedule:
            return job.from_now(now) if job.next_at else replace(job, reckoned_at=now)

        for job in await self._store.all():
            if job.reckoned_at - now > CORRECTION:
                await self._store.change(job.id, corrected)

    async def _advance(self, job: Schedule, now: datetime) -> None:
        job = await self._go_on(job)
        if job.removed or (job.is_finished and job.due and job.due <= now and not job.requested):
            if not job.running:
                await self._store.remove(job.id)
        elif step := self._next_step(job, now):
            await self._go_on(await self._take(job, step))

    def _next_step(self, job: Schedule, now: datetime) -> Step | None:
        has_come = job.next_at and job.next_at <= now
        if job.running:
            # A run by hand uses no slot, so a slot waits for it.
            return occurrences.slots_skipped(job, now, BUSY) if has_come and job.running.in_slot else None
        allowed = self._is_allowed(job)
        if has_come:
            return occurrences.slot_begun(job, now) if allowed else occurrences.slots_skipped(job, now, NOT_ALLOWED)
        if job.requested:
            return occurrences.request_begun(job) if allowed else occurrences.request_skipped(job, NOT_ALLOWED)
        return None

    async def _go_on(self, job: Schedule) -> Schedule:
        """Take the occurrence in hand as far as it goes without waiting."""
        wanted = self._is_allowed(job) and not job.removed
        while job.running and (step := await self._progress(job, job.running, wanted)):
            job = await self._take(job, step)
        if not (news := job.untold):
            return job
        if wanted:
            await self._runs.tell(job.chat, news.text, news.key, Origin.SCHEDULE, outside=news.outside)
        return await self._take(job, Step(replace(job, untold=None)))

    async def _progress(self, job: Schedule, occurrence: Occurrence, wanted: bool) -> Step | None:
        if job.url and not occurrence.change:
            return self._poll(job, occurrence) if wanted else occurrences.ended(job, "stopped")
        run = _run(job, occurrence)
        if not wanted:
            self._runs.stop(run)
        if not (result := await self._runs.drive(run)):
            return None
        return occurrences.run_ended(job, result) if wanted else occurrences.ended(job, "stopped")

    def _poll(self, job: Schedule, occurrence: Occurrence) -> Step | None:
        if not (look := self._polls.drive(job)):
            return None
        if look.failure:
            return occurrences.failed(job, look.failure, MOST_FAILED_POLLS)
        if look.change:
            return Step(replace(job, running=replace(occurrence, change=look.change, page=look.page)))
        how = "noted the page" if job.page is None else "no change"
        return occurrences.ended(replace(job, page=look.page, failures=0), how)

    async def _take(self, job: Schedule, step: Step) -> Schedule:
        def unless_overtaken(fresh: Schedule) -> Schedule:
            if fresh != job:
                raise _OvertakenError
            return step.job

        lines = [LogLine(job.id, self._clock.now(), text) for text in step.lines]
        if not await self._store.change(job.id, unless_overtaken, lines):
            raise _OvertakenError
        return step.job

    def _is_allowed(self, job: Schedule) -> bool:
        return self._runs.admits(job.chat.key) and self._runs.admits(job.person.id)


def _run(job: Schedule, occurrence: Occurrence) -> Run:
    sections = [LABEL.format(title=job.title, label=occurrence.label), job.text]
    if occurrence.change:
        sections.append(
            f"{job.url} has changed. Lines with - went, and lines with + came:\n{as_data(occurrence.change)}"
        )
    brief = Brief(
        job.chat,
        subject=f"schedule {job.id}",
        tools=("stay_silent",),
        without=NOT_UNATTENDED,
        outside=job.outside or bool(occurrence.change),
    )
    # In someone else's private chat, only they can answer a question, and the owner's rights must not show.
    person = job.person if job.chat.is_group or job.chat.owner == job.person.id else Person(job.chat.owner)
    return Run(job.run_name, Origin.SCHEDULE, person, "\n\n".join(sections), brief)
