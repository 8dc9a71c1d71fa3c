"""The tool through which the model makes, plans and works on goals."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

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
AnyCaseStatus = Annotated[Status, BeforeValidator(lambda status: str(status).strip().upper().replace(" ", "_"))]
Operation = Literal[
    "create_goal", "list_goals", "plan_tasks", "update_task_status", "write_diary", "complete_goal", "give_up",
    "pause_goal", "resume_goal", "cancel_goal",
]  # fmt: skip
FOR_CHATS = ("create_goal", "pause_goal", "resume_goal", "cancel_goal")


class Planned(BaseModel):
    model_config = ConfigDict(defer_build=True)

    title: Annotated[str, Field(min_length=1, max_length=200)]
    description: Text | None = None
    check: Annotated[
        str | None, Field(max_length=2000, description="A read-only command that passes when it is done")
    ] = None


async def goal_management(
    invocation: Invocation,
    operation: Operation,
    title: Text = "",
    description: Text = "",
    tasks: list[Planned] | None = None,
    status: AnyCaseStatus | None = None,
    result: Annotated[Text, Field(description="The evidence, question, report, or the person's answer")] = "",
    content: Annotated[Text, Field(description="For the diary")] = "",
    minutes: Annotated[float, Field(gt=0, le=60 * 24 * 31, description="How long to be WAITING")] = 60,
    goal_id: str | None = None,
    task_id: int | None = None,
    *,
    desk: "GoalDesk",
) -> Output | str:
    """Long work that you do on your own, task by task. Ids default to the current goal and task. `plan_tasks`
    replaces the tasks that are not over. A task with a check is complete only when that passes."""
    turn, book = invocation.turn, desk.book
    own = turn.brief.subject.removeprefix("goal ") if turn.brief else None
    if own and (operation in FOR_CHATS or goal_id not in (None, own)):
        raise ToolError(f"This run works on the goal {own} alone, and only the person makes, pauses or cancels goals.")
    if operation == "list_goals":
        goals = await book.store.all(turn.conversation.owner)
        listing = "\n".join(line for goal in goals for line in map(str, (goal, *(goal.tasks if goal.is_open else ()))))
        return Output(listing or "There are no goals.", outside=any(goal.outside for goal in goals))
    if not own:
        # What is written into a goal is acted on later, with nobody watching.
        shown = "\n".join(f"{name}: {value}" for name, value in invocation.call.arguments.items())
        await desk.policy.require(invocation, shown, Need("make or change a goal", Asks.AFTER_OUTSIDE_CONTENT))
    if operation == "create_goal":
        goal = await book.create(turn, f"{title}\n{description or content}")
        waits = "" if await book.is_on(goal.owner) else " Work starts when the person sends /auto on; tell them so."
        return f"Created {goal}{waits}"
    goal = opened(await book.find(turn.conversation.owner, own or goal_id))
    if turn.transcript.tainted and not goal.outside:
        goal = await book.change(goal, lambda goal: replace(goal, outside=True))
    match operation:
        case "plan_tasks":
            return await desk.plan(invocation, goal, tasks or [])
        case "update_task_status":
            return await desk.update(invocation, goal, task_id, status, result, minutes)
        case "complete_goal":
            return await desk.complete(invocation, goal, result or content)
        case "write_diary":
            await book.change(goal, lambda goal: goal, book.checked(content or result or description))
            return "Written."
        case "give_up":
            return await desk.conclude(invocation, goal, State.FAILED, f"I have given up. {result}")
        case "pause_goal":
            return str(await book.pause(goal))
        case "resume_goal":
            return str(await book.resume(goal, result))
        case "cancel_goal":
            return str(await book.end(goal, State.CANCELLED))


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
        failing = {task.check: task for task in goal.tasks if task.check_failed and not task.is_over}
        if dropped := failing.keys() - {task.check for task in planned}:
            await self._may_drop(invocation, sorted(dropped), "\n".join(task.check or "" for task in planned))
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
        if status is Status.SKIPPED and task.check_failed:
            await self._may_drop(invocation, [task.check], "")
        if status is Status.COMPLETED and task.check:
            verdict = await self.checks.run(invocation, task)
            if not verdict.passed:
                return await self._failed(goal, verdict)
            result += f" (Changed after the check failed: {', '.join(verdict.changed)}.)" * bool(verdict.changed)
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
        for task in goal.tasks:
            # Later work may have broken what passed before, and a check that never passed still counts.
            if (
                task.check
                and task.status is not Status.SKIPPED
                and (task.status is Status.COMPLETED or task.check not in passed)
            ):
                verdict = await self.checks.run(invocation, task)
                if not verdict.passed:
                    return await self._failed(goal, verdict)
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

    async def _may_drop(self, invocation: Invocation, checks: list[str], instead: str) -> None:
        shown = "\n".join(checks) + f"\n\nIn its place:\n{instead.strip() or 'nothing'}"
        await self.policy.require(invocation, shown, Need("drop a check that is failing", Asks.EVERY_TIME))


def _told(invocation: Invocation, goal: Goal, news: str) -> Goal:
    """In a chat the person is there already."""
    return goal.telling(invocation.call.id, news) if news and invocation.turn.brief else goal
