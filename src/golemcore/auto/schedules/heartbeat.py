"""Health probes, which need no model, and check-ins, which call one only after code has found that it is time."""

import json
import random
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from golemcore.auto.runs import NOT_UNATTENDED, TERMINAL, Run, Runs
from golemcore.domain.model.messages import Brief, Ending, Origin
from golemcore.domain.model.people import OWNER, Person
from golemcore.domain.ports.channels import Service
from golemcore.domain.ports.storage import Marks, PreferenceStore
from golemcore.settings import Schedules

MARK = "heartbeat"
LEAST_FREE_MB = 500
# For this long after a start a channel counts as healthy, even one that has never connected.
WARM_UP_SECONDS = 60
MOST_ERRORS, PAUSE_MINUTES = 3, 24 * 60

CHECK_IN = """[CHECK-IN] Nobody wrote to you, and nobody reads your answer. If what you remember of the person gives \
you a real reason to get in touch now, such as something they wanted followed up, send one short message with notify. \
Otherwise end your turn."""


@dataclass(frozen=True)
class Pulse:
    """What outlives a restart. Times are POSIX timestamps."""

    version: int = 0
    probed_at: float = 0
    problems: list[str] = field(default_factory=list)
    chance_at: float = 0
    running: str = ""
    errors: int = 0


class Heartbeat:
    def __init__(
        self,
        runs: Runs,
        marks: Marks,
        preferences: PreferenceStore,
        channels: Sequence[Service],
        workspace_root: Path,
        settings: Schedules,
    ) -> None:
        self._runs = runs
        self._marks = marks
        self._preferences = preferences
        self._channels = channels
        self._root = workspace_root
        self._settings = settings
        self._pulse = Pulse()
        self._started_at: float | None = None

    async def tick(self, now: datetime) -> None:
        settings, moment = self._settings, now.timestamp()
        if not (settings.heartbeat_minutes or settings.check_in_minutes):
            return
        if self._started_at is None:
            stored = [Pulse(**json.loads(mark)) for mark in await self._marks.all(OWNER, MARK)]
            self._pulse, self._started_at = max(stored, key=lambda pulse: pulse.version, default=Pulse()), moment
        is_warm = abs(moment - self._started_at) >= WARM_UP_SECONDS
        if (
            settings.heartbeat_minutes
            and is_warm
            and _has_passed(settings.heartbeat_minutes, self._pulse.probed_at, now)
        ):
            await self._probe(now)
        if settings.check_in_minutes and not self._pulse.running:
            await self._consider_check_in(now)
        if self._pulse.running:
            await self._drive_check_in()

    async def _probe(self, now: datetime) -> None:
        problems = [f"the {channel.name} channel is not receiving" for channel in self._channels if not channel.healthy]
        if shutil.disk_usage(self._root).free < LEAST_FREE_MB << 20:
            problems.append(f"the workspace's disk has less than {LEAST_FREE_MB} MB free")
        known = self._pulse.problems
        changes = [f"Problem: {problem}." for problem in problems if problem not in known]
        changes += [f"Resolved: {problem}." for problem in known if problem not in problems]
        if changes:
            await self._tell("\n".join(changes), f"health {self._pulse.probed_at} {changes}")
        await self._save(replace(self._pulse, probed_at=now.timestamp(), problems=problems))

    async def _consider_check_in(self, now: datetime) -> None:
        pulse, settings = self._pulse, self._settings
        wait = max(settings.check_in_minutes, PAUSE_MINUTES if pulse.errors >= MOST_ERRORS else 0)
        if not _has_passed(wait, pulse.chance_at, now):
            return
        if not await self._is_active(now):
            # The chance waits for the active hours, or a daily one could fall at night for ever.
            return
        chat = await self._runs.chat_for(TERMINAL)
        takes_it = chat.address.is_pushed and random.random() < settings.check_in_chance
        running = f"check-in-{secrets.token_hex(6)}" if takes_it else ""
        await self._save(replace(pulse, chance_at=now.timestamp(), running=running))

    async def _is_active(self, now: datetime) -> bool:
        zone = (await self._preferences.get(TERMINAL)).timezone
        wall = (now.astimezone(ZoneInfo(zone)) if zone else now).time()
        start, end = (time.fromisoformat(edge.strip().zfill(5)) for edge in self._settings.check_in_hours.split("-"))
        return start <= wall < end if start < end else not end <= wall < start

    async def _drive_check_in(self) -> None:
        pulse, chat = self._pulse, await self._runs.chat_for(TERMINAL)
        brief = Brief(chat, subject="check-in", tools=("notify",), without=(*NOT_UNATTENDED, "message"))
        if not (result := await self._runs.drive(Run(pulse.running, Origin.SCHEDULE, Person(OWNER), CHECK_IN, brief))):
            return
        errors = 0 if result.ending is Ending.ANSWERED else pulse.errors + 1
        if errors == MOST_ERRORS:
            report = f"{errors} check-ins in a row failed, so I paused them, and will try one a day. {result.text}"
            await self._tell(report, pulse.running, outside=result.outside)
        await self._save(replace(pulse, running="", errors=errors))

    async def _tell(self, text: str, key: str, *, outside: bool = False) -> None:
        await self._runs.tell(await self._runs.chat_for(TERMINAL), text, key, Origin.SCHEDULE, outside=outside)

    async def _save(self, pulse: Pulse) -> None:
        """The new mark goes in before the old ones go, so a kill leaves at least one."""
        pulse, old = replace(pulse, version=pulse.version + 1), await self._marks.all(OWNER, MARK)
        await self._marks.add(OWNER, MARK, [mark := json.dumps(asdict(pulse))])
        self._pulse = pulse
        await self._marks.remove(OWNER, MARK, old - {mark})


def _has_passed(minutes: float, since: float, now: datetime) -> bool:
    """In either direction, so that a clock that is set back does not stop the heartbeat."""
    return abs(now.timestamp() - since) >= minutes * 60
