"""The rules for planning tasks and for calling work done."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from golemcore.auto.goals.book import GoalBook, opened
from golemcore.auto.goals.checks import Checks, Verdict
from golemcore.auto.goals.model import Goal, State, Status, Task
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.clock import Clock
from golemcore.domain.tools import Invocation, Output
from golemcore.domain.windows import shorten
from golemcore.security.policy import Asks, Need, Policy

BLOCKED_WAKES_AFTER = timedelta(days=1)
Text = Annotated[str, Field(max_length=4000)]


class Planned(BaseModel):
    model_config = ConfigDict(defer_build=True)

    title: Annotated[str, Field(min_length=1, max_length=200)]
    description: Text | None = None
    check: Annotated[
        str | None, Field(max_length=2000, description="A read-only command that passes when it is done")
    ] = None


@dataclass(frozen=True)
class GoalDesk:
    book: GoalBook
    checks: Checks
    policy: Policy
    clock: Clock

    async def plan(self, invocation: Invocation, goal: Goal, planned: list[Planned]) -> str:
        over, most = [task for task in goal.tasks if task.is_over], self.book.settings.max_tasks
        if not 0 < len(planned) <= most - len(over):
            raise ToolError(f"Give 1 to {most - len(over)} `tasks`, as a goal has at most {most}.")
        if any(task.check for task in planned):
            self.checks.require_shell(invocation)
        kept = {task.check for task in planned}
        begun = [t for t in goal.tasks if not t.is_over and (t.status is not Status.PENDING or t.check_failed)]
        await self._may_drop(
            invocation, [t for t in begun if t.check not in kept], "\n".join(sorted(filter(None, kept)))
        )
        failing = {task.check: replace(task, result="") for task in goal.tasks if task.check_failed}
        tasks = []
        for number, plan in enumerate(planned, max((task.id for task in goal.tasks), default=0) + 1):
            # A check keeps its record of failing, whichever task it moves to.
            task = failing.get(plan.check or "", Task(number, "", check=plan.check or ""))
            tasks.append(
                replace(task, id=number, title=plan.title, description=plan.description or "", status=Status.PENDING)
            )
        listing = "\n".join(
            f"{task.id}. {task.title}{f' (check: `{task.check}`)' * bool(task.check)}" for task in tasks
        )
        news = f"The plan:\n{listing}"
        await self.book.change(
            goal, lambda goal: _told(invocation, replace(goal, tasks=(*over, *tasks), replans=False), news), news
        )
        return f"Planned:\n{listing}"

    async def update(
        self, invocation: Invocation, goal: Goal, number: int | None, status: Status | None, result: str, minutes: float
    ) -> Output | str:
        task = next((task for task in goal.tasks if task.id == number), None) if number else goal.current
        if not task or not status:
            raise ToolError("Give a `status`." if task else "There is no such task. list_goals shows them.")
        if status is Status.SKIPPED:
            await self._may_drop(invocation, [task], "")
        if status is Status.COMPLETED and task.check:
            verdict = await self.checks.run(invocation, task)
            if not verdict.passed:
                return await self._failed(goal, verdict)
            result += verdict.caveat
        waits = {Status.WAITING: timedelta(minutes=minutes), Status.BLOCKED: BLOCKED_WAKES_AFTER}
        wakes_at = self.clock.now() + waits[status] if status in waits else None
        task = replace(task, status=status, result=result.strip(), wakes_at=wakes_at)
        question = f"\n\nAnswer here, or with: /goals resume {goal.id} YOUR ANSWER" * (status is Status.BLOCKED)
        news = f"Task {shorten(str(task), 1000)}{question}" if task.is_over or question else ""
        await self.book.change(goal, lambda goal: _told(invocation, goal.with_task(task), news), f"Task {task}")
        return f"Recorded: {task}"

    async def complete(self, invocation: Invocation, goal: Goal, report: str) -> Output | str:
        if goal.current:
            raise ToolError(f"Task {goal.current} comes first.")
        passed = {task.check for task in goal.tasks if task.status is Status.COMPLETED}
        if goal.replans or not passed:
            cause = "The goal has been changed" if goal.replans else "No task has been completed"
            raise ToolError(f"{cause}, so it cannot be complete. Call plan_tasks for what is missing, or give_up.")
        # Later work may have broken what passed before, and a check that never passed still counts.
        counted = (
            t
            for t in goal.tasks
            if t.status is Status.COMPLETED or (t.status is Status.FAILED and t.check not in passed)
        )
        for task in (task for task in counted if task.check):
            verdict = await self.checks.run(invocation, task)
            if not verdict.passed:
                return await self._failed(goal, verdict)
            report += "" if verdict.caveat in task.result else verdict.caveat
        return await self.conclude(invocation, goal, State.COMPLETED, f"Completed. {report}")

    async def conclude(self, invocation: Invocation, goal: Goal, state: State, report: str) -> str:
        def ended(goal: Goal) -> Goal:
            news = "\n".join([report.strip(), "", *(shorten(str(task), 300) for task in goal.tasks)])
            return _told(invocation, replace(opened(goal), state=state), news)

        return str(await self.book.change(goal, ended, report))

    async def _failed(self, goal: Goal, verdict: Verdict) -> Output:
        task, output = replace(verdict.task, status=Status.IN_PROGRESS), verdict.output
        line = f"The check of task {task.id}, {task.title}, failed: {shorten(output.text, 300)}"
        await self.book.change(
            goal, lambda goal: replace(goal.with_task(task), outside=goal.outside or output.outside), line
        )
        text = f"Task {task.id} is not complete, because its check `{task.check}` failed. Fix the cause, not the check."
        return Output(f"{text}\n{output.text}", output.outside)

    async def _may_drop(self, invocation: Invocation, tasks: list[Task], instead: str) -> None:
        """The model may have seen a check fail without us, so each is run now."""
        if failing := [
            task.check for task in tasks if task.check and not (await self.checks.run(invocation, task)).passed
        ]:
            shown = "\n".join(failing) + f"\n\nIn its place:\n{instead or 'nothing'}"
            await self.policy.require(invocation, shown, Need("drop a check that is failing", Asks.EVERY_TIME))


def _told(invocation: Invocation, goal: Goal, news: str) -> Goal:
    """In a chat the person is there already."""
    return goal.telling(invocation.call.id, news) if news and invocation.turn.brief else goal
