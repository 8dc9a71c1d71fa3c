"""Making, finding and steering goals, for commands and for the model alike."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from golemcore.auto.goals.model import Amounts, Goal, State, Status
from golemcore.auto.runs import Runs
from golemcore.domain.errors import RefusalError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.jobs import JobStore, LogLine
from golemcore.domain.ports.safety import Mask
from golemcore.domain.ports.storage import Marks
from golemcore.settings import Auto
from golemcore.usage.meter import SPENT

LONGEST_GOAL = 4000
ENDED_KEPT = 20
SWITCH = "auto mode"


class GoalBook:
    def __init__(
        self, store: JobStore[Goal], runs: Callable[[], Runs], marks: Marks, mask: Mask, clock: Clock, settings: Auto
    ) -> None:
        self.store = store
        self.settings = settings
        self._runs = runs
        self._marks = marks
        self._mask = mask
        self._clock = clock

    @property
    def allowance(self) -> Amounts:
        return Amounts(self.settings.runs, self.settings.tokens, self.settings.dollars)

    async def is_on(self, owner: str) -> bool:
        return self.settings.enabled and bool(await self._marks.all(owner, SWITCH))

    async def switch(self, owner: str, on: bool) -> None:
        if on and not self.settings.enabled:
            raise RefusalError("Auto mode is turned off on this server, by AUTO_MODE_ENABLED.")
        await (self._marks.add if on else self._marks.remove)(owner, SWITCH, ["on"])
        for goal in await self.store.all(owner):
            if goal.state is State.ACTIVE:
                await self.change(goal, lambda goal: goal)

    async def create(self, turn: Turn, text: str) -> Goal:
        owner = turn.conversation.owner
        goals = await self.store.all(owner)
        if sum(goal.is_open for goal in goals) >= self.settings.max_goals:
            raise RefusalError(
                f"You have {self.settings.max_goals} open goals, the limit (BOT_AUTO_MAX_GOALS); cancel one first."
            )
        chat = await self._runs().chat_for(turn.conversation)
        goal = Goal(
            "",
            owner,
            turn.sender,
            chat,
            self.checked(text),
            self.allowance,
            self._clock.now(),
            outside=turn.transcript.tainted,
        )
        while not await self.store.add(
            goal := replace(goal, id=f"g{secrets.token_hex(2)}", token=secrets.token_hex(4))
        ):
            pass
        await self.store.remove(*[old.id for old in goals if not (old.is_open or old.due)][:-ENDED_KEPT])
        return goal

    def checked(self, text: str) -> str:
        if not 0 < len(text.strip()) <= LONGEST_GOAL:
            raise RefusalError(f"Say what the goal is, in up to {LONGEST_GOAL:,} characters.")
        return self._mask(text.strip())

    async def find(self, owner: str, name: str | None) -> Goal:
        """By its id; or, without one, the only open goal."""
        goals = await self.store.all(owner)
        found = (
            [goal for goal in goals if goal.id == name.strip("` ").lower()] if name else [g for g in goals if g.is_open]
        )
        if len(found) != 1:
            names = ", ".join(f"`{goal.id}`" for goal in goals if goal.is_open)
            raise RefusalError(f"Name one of the open goals: {names}." if names else "There is no open goal.")
        return found[0]

    async def find_to_change(self, turn: Turn, name: str | None) -> Goal:
        """A goal runs with its person's rights, so in a group nobody else but the owner may steer it."""
        goal = await self.find(turn.conversation.owner, name)
        if not turn.sender.is_owner and turn.sender.id != goal.person.id:
            raise RefusalError("That goal is someone else's.")
        return goal

    async def set_budget(self, goal: Goal, budget: Amounts) -> Goal:
        return await self.change(goal, lambda goal: replace(opened(goal), budget=budget, allowance=budget, reason=""))

    async def change(self, goal: Goal, edit: Callable[[Goal], Goal], *diary: str) -> Goal:
        """Edit the goal as it is now, and have the scheduler look at it."""
        now = self._clock.now()
        lines = [LogLine(goal.id, now, self._mask(text)) for text in diary]
        changed = await self.store.change(goal.id, lambda fresh: replace(edit(fresh), due=now), lines)
        if not changed:
            raise RefusalError("That goal no longer exists.")
        return changed

    async def pause(self, goal: Goal) -> Goal:
        return await self.change(goal, lambda goal: replace(opened(goal), state=State.PAUSED, reason=""), "Paused.")

    async def end(self, goal: Goal, state: State, reason: str = "") -> Goal:
        return await self.change(
            goal, lambda goal: replace(opened(goal), state=state, reason=reason), f"{state.title()}. {reason}"
        )

    async def resume(self, goal: Goal, answer: str = "") -> Goal:
        """Go on at once. A budget that is spent is granted again."""

        def resumed(goal: Goal) -> Goal:
            if (task := opened(goal).current) and task.status in (Status.BLOCKED, Status.WAITING):
                goal = goal.with_task(replace(task, status=Status.IN_PROGRESS, wakes_at=None))
            spent, more = goal.spent, goal.allowance or self.allowance
            fresh = Amounts(spent.runs + more.runs, spent.tokens + more.tokens, spent.dollars + more.dollars)
            budget = fresh if goal.is_spent or goal.reason == SPENT else goal.budget
            return replace(goal, state=State.ACTIVE, reason="", runs_in_vain=0, budget=budget, rests_until=None)

        return await self.change(goal, resumed, f"The person says: {answer[:LONGEST_GOAL]}" if answer else "Resumed.")

    async def reword(self, goal: Goal, text: str) -> Goal:
        """What was done stays, and the rest is planned afresh."""
        text = self.checked(text)

        def reworded(goal: Goal) -> Goal:
            return replace(
                opened(goal),
                text=text,
                replans=True,
                furthest=0,
                tasks=tuple(task for task in goal.tasks if task.is_over),
                rests_until=None,
            )

        return await self.change(goal, reworded, f"The goal was changed to: {text}")


def opened(goal: Goal) -> Goal:
    if not goal.is_open:
        raise RefusalError(f"That goal is {goal.state}.")
    return goal
