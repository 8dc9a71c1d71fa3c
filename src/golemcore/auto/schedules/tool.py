"""Schedules, as the model makes and changes them. What it is told comes from the stored record."""

from typing import Annotated, Literal

from pydantic import Field

from golemcore.auto.schedules.book import ScheduleBook, Wish
from golemcore.auto.schedules.model import Schedule
from golemcore.auto.schedules.timing import When
from golemcore.domain.errors import RefusalError, ToolError
from golemcore.domain.tools import Invocation, Output
from golemcore.security.policy import Asks, Need, Policy


async def schedule(
    invocation: Invocation,
    operation: Literal["add", "list", "remove", "enable", "disable"],
    name: Annotated[str, Field(description="A short name; to change a schedule, its name or id")] = "",
    text: Annotated[str, Field(description="The reminder, or a prompt that stands on its own")] = "",
    remind: Annotated[bool, Field(description="Send `text` as it is, and do no work")] = False,
    at: Annotated[str, Field(description="Once, in local time: 09:00 or 2030-05-17T09:00")] = "",
    in_minutes: float = 0,
    every_minutes: float = 0,
    cron: Annotated[str, Field(description="Five fields, in local time")] = "",
    timezone: Annotated[str, Field(description="IANA zone, if not the person's")] = "",
    url: Annotated[str, Field(description="Watch this page, and run `text` only when it changes")] = "",
    to: Annotated[str, Field(description="Another chat, such as telegram:123")] = "",
    *,
    book: ScheduleBook,
    policy: Policy,
) -> Output:
    """Set a reminder, schedule a task for later or to recur, or watch a web page for changes. To add, give one of
    at, in_minutes, every_minutes and cron."""
    turn = invocation.turn
    here, zone = turn.conversation, await book.zone_of(turn.conversation)

    async def require_leave(job: Schedule) -> None:
        if not job.remind or job.chat != await book.usual_chat(here):
            shown = "\n".join(filter(None, (f"{job.timing}, to {job.chat.key}", job.url, job.text)))
            need = Need(f"{operation} this scheduled {job.kind}", Asks.AFTER_OUTSIDE_CONTENT)
            await policy.require(invocation, shown, need)

    if operation == "list":
        jobs = await book.all(here.owner)
        listing = "\n".join(job.describe(zone) for job in jobs) or "There are no schedules."
        return Output(listing, outside=any(job.outside for job in jobs))
    try:
        if operation == "add":
            when = When(at or None, in_minutes * 60 or None, every_minutes * 60 or None, cron or None, timezone)
            wish = Wish(text, when, name, remind, url, to, outside=turn.transcript.tainted)
            await require_leave(job := await book.draft(wish, here, turn.sender))
            return Output(f"Stored: {(await book.add(job)).describe(zone)}\nTell the person when it runs next.")
        await require_leave(job := await book.find_to_change(here, turn.sender, name))
        if operation == "remove":
            return Output(f"Removed `{(await book.remove(job)).id}`.")
        job = await (book.enable if operation == "enable" else book.disable)(job)
        return Output(job.describe(zone), outside=job.outside)
    except RefusalError as refusal:
        raise ToolError(str(refusal)) from None
