"""Making, finding and changing schedules, for the model, chat commands and the command line alike."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC
from urllib.parse import urlsplit

from golemcore.auto.runs import Runs
from golemcore.auto.schedules.model import Schedule
from golemcore.auto.schedules.timing import When
from golemcore.domain.errors import RefusalError
from golemcore.domain.model.people import OWNER, Conversation, Person
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.jobs import JobStore
from golemcore.domain.ports.safety import Mask
from golemcore.domain.ports.storage import PreferenceStore
from golemcore.security.unicode import reveal
from golemcore.setting_types import known_zone
from golemcore.settings import Schedules

LONGEST_TEXT, LONGEST_NAME, LONGEST_URL = 4000, 60, 1000


@dataclass(frozen=True)
class Wish:
    text: str
    when: When
    name: str = ""
    remind: bool = False
    url: str = ""
    to: str | None = None
    outside: bool = False
    made_in_chat: bool = True
    token: str = ""
    """The same token makes no second schedule, as when a command is repeated after a crash."""


class ScheduleBook:
    def __init__(
        self,
        store: JobStore[Schedule],
        runs: Callable[[], Runs],
        preferences: PreferenceStore,
        mask: Mask,
        clock: Clock,
        settings: Schedules,
    ) -> None:
        self.store = store
        self.mask = mask
        self._runs = runs
        self._preferences = preferences
        self._clock = clock
        self._settings = settings

    async def zone_of(self, conversation: Conversation) -> str:
        chosen = (await self._preferences.get(conversation)).timezone
        try:
            return known_zone(chosen or str(self._clock.now().tzinfo))
        except ValueError:
            # A machine's own zone may have no name.
            return "UTC"

    async def usual_chat(self, asked_in: Conversation) -> Conversation:
        return await self._runs().chat_for(asked_in)

    async def draft(self, wish: Wish, asked_in: Conversation, person: Person) -> Schedule:
        """Checks the wish, and stores nothing."""
        now, text, name = self._clock.now().astimezone(UTC), reveal(wish.text).strip(), reveal(wish.name).split()
        if not 0 < len(text) <= LONGEST_TEXT:
            raise RefusalError(f"Give the schedule a message, of up to {LONGEST_TEXT:,} characters.")
        if len(wish.name) > LONGEST_NAME:
            raise RefusalError(f"A schedule's name may have up to {LONGEST_NAME} characters.")
        timing = wish.when.checked(now, await self.zone_of(asked_in))
        if wish.url and (wish.remind or not timing.repeats):
            raise RefusalError("A watch needs an interval or a cron expression, and cannot be a plain reminder.")
        job = Schedule(
            id="",
            owner=asked_in.owner,
            token=wish.token or secrets.token_hex(6),
            text=self.mask(text),
            timing=timing,
            chat=await self._chat(wish.to, asked_in),
            person=person,
            next_at=timing.after(now),
            reckoned_at=now,
            name=self.mask(" ".join(name)),
            remind=wish.remind,
            url=wish.url and self._checked_url(wish.url.strip()),
            outside=wish.outside,
            made_in_chat=wish.made_in_chat,
            requested="first look" if wish.url else "",
        )
        self._require_room(job, await self.all(job.owner))
        return job

    async def add(self, job: Schedule) -> Schedule:
        others = await self.all(job.owner)
        if made := next((other for other in others if other.token == job.token), None):
            return made
        # Again, because an approval may have come between.
        self._require_room(job, others)
        while not await self.store.add(job := replace(job, id=f"s{secrets.token_hex(3)}")):
            pass
        return job

    async def all(self, owner: str) -> list[Schedule]:
        return [job for job in await self.store.all(owner) if not job.removed]

    async def find(self, owner: str, name: str) -> Schedule:
        """By id, or else the newest of that name, since only a finished one lets its name be taken."""
        jobs, wanted = await self.all(owner), " ".join(name.strip("` ").split()).casefold()
        found = [job for job in jobs if job.id == wanted] or [job for job in jobs if job.name.casefold() == wanted]
        if not wanted or not found:
            raise RefusalError("You have no schedule with that name or id; list them to see which there are.")
        return found[-1]

    async def find_to_change(self, asked_in: Conversation, person: Person, name: str) -> Schedule:
        """A group sees all of its schedules, but each is for its maker, or the owner, to change."""
        job = await self.find(asked_in.owner, name)
        if not person.is_owner and person.id != job.person.id:
            raise RefusalError("That schedule is someone else's.")
        return job

    async def enable(self, job: Schedule) -> Schedule:
        now = self._clock.now().astimezone(UTC)

        def enabled(job: Schedule) -> Schedule:
            job = job if job.enabled else replace(job.from_now(now), enabled=True, failures=0)
            return _unfinished(job)

        return await self._change(job, enabled)

    async def disable(self, job: Schedule) -> Schedule:
        return await self._change(job, lambda job: _unfinished(job).paused())

    async def request_run(self, job: Schedule) -> Schedule:
        def requested(job: Schedule) -> Schedule:
            if job.running:
                raise RefusalError("That schedule is running now; wait for it to end.")
            return replace(job, requested="by hand")

        return await self._change(job, requested)

    async def remove(self, job: Schedule) -> Schedule:
        """One that is running is left to the driver, which stops it first."""
        job = await self._change(job, lambda job: replace(job, removed=True))
        if not job.running:
            await self.store.remove(job.id)
        return job

    async def _change(self, job: Schedule, edit: Callable[[Schedule], Schedule]) -> Schedule:
        if not (changed := await self.store.change(job.id, edit)):
            raise RefusalError("That schedule no longer exists.")
        return changed

    async def _chat(self, to: str | None, asked_in: Conversation) -> Conversation:
        if not to or to == asked_in.key:
            return await self.usual_chat(asked_in)
        if asked_in.owner != OWNER:
            raise RefusalError("Only the owner, in a chat of their own, can aim a schedule at another chat.")
        return self._runs().chat_named(to)

    def _require_room(self, job: Schedule, others: list[Schedule]) -> None:
        others = [other for other in others if not other.is_finished and other.token != job.token]
        if job.name and any(other.name.casefold() == job.name.casefold() for other in others):
            raise RefusalError("There is a schedule with that name already; remove it, or choose another name.")
        if job.made_in_chat and sum(other.made_in_chat for other in others) >= self._settings.most:
            raise RefusalError(
                f"You have {self._settings.most} schedules, the limit (BOT_CRON_MAX_JOBS); remove one first."
            )

    def _checked_url(self, url: str) -> str:
        if self.mask(url) != url:
            raise RefusalError("That address holds a secret, which a schedule may not store.")
        with suppress(ValueError):
            parts, plain = urlsplit(url), url.isprintable() and " " not in url and len(url) <= LONGEST_URL
            if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        raise RefusalError("A watch needs a whole web address, such as https://example.com/news.")


def _unfinished(job: Schedule) -> Schedule:
    if job.is_finished:
        raise RefusalError("That schedule's time has passed; make a new one.")
    return job
