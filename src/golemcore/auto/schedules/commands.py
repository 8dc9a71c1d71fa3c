"""/cron"""

import hashlib
import re

from golemcore.auto.schedules.book import ScheduleBook, Wish
from golemcore.auto.schedules.timing import UNITS, When
from golemcore.domain.errors import RefusalError
from golemcore.domain.model.messages import Incoming
from golemcore.domain.model.turn import Turn

LINES_SHOWN = 10
USAGE = """Add one with `/cron add WHEN WHAT`.
- WHEN: `in 20m`, `at 09:00`, `at 2030-05-17 09:00`, `every 2h` or `cron 0 9 * * 1-5`
- WHAT: `remind TEXT`, `watch URL PROMPT`, or a prompt

Then use /cron with `run`, `log`, `disable`, `enable` or `remove`, and its id or name."""

_ADDITION = re.compile(
    r"""(?: (?P<way>in|every) \s+ (?P<amount>\d{1,9}(?:\.\d+)?)?
              \s* (?P<unit>[smhd]|(?:sec|second|min|minute|hour|day)s?)
          | at \s+ (?P<at>(?:\d{4}-\d\d-\d\d\ (?=\d\d:))?\S+)
          | cron \s+ (?P<cron>(?:\S+\s+){4}\S+) )
        \s+ (?: (?P<remind>remind)(?:\s+me(?:\s+to)?)?\s+ | watch\s+(?P<url>\S+://\S+)\s+ )? (?P<text>.+)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


async def cron(turn: Turn, argument: str, *, book: ScheduleBook) -> str:
    """List reminders and scheduled jobs, or add, run, pause or remove one"""
    here, zone = turn.conversation, await book.zone_of(turn.conversation)
    verb, rest, *_ = *argument.split(maxsplit=1), "", ""
    match verb.lower():
        case "" | "list":
            lines = [f"- {job.describe(zone)}" for job in await book.all(here.owner)]
            return "\n".join([*(lines or ["There are no schedules."]), "", USAGE])
        case "add":
            job = await book.add(await book.draft(_wish(rest, turn.request.message), here, turn.sender))
            return f"Added {job.describe(zone)}"
        case "log":
            ledger = await book.store.log(here.owner, LINES_SHOWN, (await book.find(here.owner, rest)).id)
            return "\n".join(f"- {line.text}" for line in ledger) or "It has not run yet."
        case "run":
            job = await book.request_run(await book.find_to_change(here, turn.sender, rest))
            # Every other channel is part of the server.
            if here.address.channel == "terminal":
                return f"{job.title} is queued, and runs only while `golemcore serve` does."
            return f"Running {job.title} now."
        case "remove":
            return f"Removed {(await book.remove(await book.find_to_change(here, turn.sender, rest))).title}."
        case "enable":
            return (await book.enable(await book.find_to_change(here, turn.sender, rest))).describe(zone)
        case "disable":
            return (await book.disable(await book.find_to_change(here, turn.sender, rest))).describe(zone)
    raise RefusalError(USAGE)


def _wish(words: str, message: Incoming) -> Wish:
    if not (given := _ADDITION.fullmatch(words)):
        raise RefusalError(USAGE)
    when = When(at=given["at"], cron=given["cron"] and given["cron"].strip("`\"'"))
    if given["way"]:
        seconds = float(given["amount"] or 1) * UNITS[given["unit"][0].casefold()]
        when = When(every=seconds) if given["way"].lower() == "every" else When(delay=seconds)
    token = hashlib.sha256(f"{message.key} {message.sent_at}".encode()).hexdigest()[:12]
    return Wish(given["text"], when, remind=bool(given["remind"]), url=given["url"] or "", token=token)
