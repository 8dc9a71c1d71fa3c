"""The tool through which the model makes, plans and works on goals."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from golemcore.auto.goals.book import opened
from golemcore.auto.goals.desk import GoalDesk, Planned, Text
from golemcore.auto.goals.model import Goal, State, Status
from golemcore.domain.errors import ToolError
from golemcore.domain.tools import Invocation, Output
from golemcore.security.policy import Asks, Need

AnyCaseStatus = Annotated[Status, BeforeValidator(lambda status: str(status).strip().upper().replace(" ", "_"))]
Operation = Literal[
    "create_goal", "list_goals", "plan_tasks", "update_task_status", "write_diary", "complete_goal", "give_up",
    "pause_goal", "resume_goal", "cancel_goal",
]  # fmt: skip
FOR_CHATS = ("create_goal", "pause_goal", "resume_goal", "cancel_goal")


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
    desk: GoalDesk,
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
    goal = opened(await book.find_to_change(turn, own or goal_id))
    if turn.transcript.tainted and not goal.outside:
        goal = await book.change(goal, lambda goal: replace(goal, outside=True))
    answer: Output | Goal | str
    try:
        match operation:
            case "plan_tasks":
                answer = await desk.plan(invocation, goal, tasks or [])
            case "update_task_status":
                answer = await desk.update(invocation, goal, task_id, status, result, minutes)
            case "complete_goal":
                answer = await desk.complete(invocation, goal, result or content)
            case "write_diary":
                answer = await book.change(goal, lambda goal: goal, book.checked(content or result or description))
            case "give_up":
                answer = await desk.conclude(invocation, goal, State.FAILED, f"I have given up. {result}")
            case "pause_goal":
                answer = await book.pause(goal)
            case "resume_goal":
                answer = await book.resume(goal, result)
            case "cancel_goal":
                answer = await book.end(goal, State.CANCELLED)
    except ToolError as error:
        answer = Output(f"Error: {error}", failed=True)
    output = answer if isinstance(answer, Output) else Output(str(answer))
    # Any of these may quote a task that was written after outside content.
    return replace(output, outside=output.outside or (goal.outside and not own))
