"""/auto, /goal, /goals, /tasks and /diary"""

from dataclasses import replace

from golemcore.auto.goals.book import GoalBook, opened
from golemcore.auto.goals.model import Amounts, Goal, State
from golemcore.domain.errors import RefusalError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.security.unicode import reveal

RIGHTS = ("write", "network")
VERBS = ("pause", "resume", "cancel", "change", "allow", "budget")
USAGE = (
    "Steer one with /goals and then `pause ID`, `resume ID [ANSWER]`, `cancel ID`, `change ID TEXT`, "
    "`allow ID write|network|nothing` or `budget ID RUNS TOKENS DOLLARS`."
)


async def auto(turn: Turn, argument: str, *, book: GoalBook) -> str:
    """Let me work on goals by myself: /auto [on|off]"""
    owner = turn.conversation.owner
    if argument.lower() in ("on", "off"):
        await book.switch(owner, argument.lower() == "on")
    elif argument:
        raise RefusalError("Write /auto on or /auto off.")
    if not await book.is_on(owner):
        return "Auto mode is off, so goals wait."
    return (
        f"Auto mode is on. While `golemcore serve` runs, each goal gets a run every {book.settings.interval:g} minutes."
    )


async def goal(turn: Turn, argument: str, *, book: GoalBook) -> str:
    """Give me a goal to work on: /goal TEXT"""
    verb, name, *_ = *argument.lower().split(), "", ""
    known = {"", *(goal.id for goal in await book.store.all(turn.conversation.owner))}
    # "/goal cancel my gym membership" is a goal.
    if verb in VERBS and name in known:
        return await goals(turn, argument, book=book)
    made = await book.create(turn, reveal(argument))
    start = "I will start on it now." if await book.is_on(made.owner) else "Send /auto on, and I will start on it."
    return f"Goal `{made.id}`: {made.title}\n\nIts budget is {made.budget}. {start}"


async def goals(turn: Turn, argument: str, *, book: GoalBook) -> str:
    """List the goals, or pause, resume, change or cancel one"""
    if not argument:
        found = await book.store.all(turn.conversation.owner)
        lines = [f"- {goal} Spent: {goal.spent}." for goal in found]
        return "\n".join([*lines, "", USAGE]) if found else "There are no goals. Give me one with /goal TEXT."
    verb, name, rest, *_ = *argument.split(maxsplit=2), "", ""
    if verb.lower() not in VERBS:
        raise RefusalError(USAGE)
    chosen = await book.find_to_change(turn, name)
    return str(await _steered(book, chosen, verb.lower(), reveal(rest)))


async def _steered(book: GoalBook, goal: Goal, verb: str, rest: str) -> Goal | str:
    words = rest.lower().replace(",", "").replace("$", "").split()
    match verb:
        case "pause":
            return await book.pause(goal)
        case "resume":
            return await book.resume(goal, rest)
        case "cancel":
            return await book.end(goal, State.CANCELLED)
        case "change":
            return await book.reword(goal, rest)
        case "allow" if words and set(words) <= {*RIGHTS, "nothing"}:
            rights = tuple(right for right in RIGHTS if right in words)
            await book.change(goal, lambda goal: replace(opened(goal), rights=rights), f"Allowed in advance: {rest}")
            return f"From its next run, `{goal.id}` may use this without asking: {', '.join(rights) or 'nothing'}."
        case "budget" if len(words) == 3 and all(
            word.replace(".", "", 1).isdecimal() and len(word) < 15 for word in words
        ):
            budget = Amounts(int(float(words[0])), int(float(words[1])), float(words[2]))
            await book.set_budget(goal, budget)
            return f"The budget of `{goal.id}` is {budget}."
    raise RefusalError(USAGE)


async def tasks(turn: Turn, argument: str, *, book: GoalBook) -> str:
    """Show the tasks of the open goals, or of one: /tasks [ID]"""
    owner = turn.conversation.owner
    everything = await book.store.all(owner)
    shown = [await book.find(owner, argument)] if argument else [g for g in everything if g.is_open] or everything[-1:]
    return "\n\n".join("\n".join(map(str, (goal, "", *goal.tasks))) for goal in shown) or "There are no goals."


async def diary(turn: Turn, argument: str, *, book: GoalBook, clock: Clock) -> str:
    """Show the latest entries of the goals' diary: /diary [N]"""
    if argument and not (argument.isdecimal() and len(argument) < 4):
        raise RefusalError("Give the number of entries, as in /diary 20.")
    zone = clock.now(turn.preferences.timezone).tzinfo
    lines = await book.store.log(turn.conversation.owner, int(argument or 10))
    entries = (
        f"- {line.at.astimezone(zone):%m-%d %H:%M} `{line.job}` {' '.join(line.text.split())[:400]}" for line in lines
    )
    return "\n".join(entries) or "The diary is empty."
