"""The one tool for subagents."""

from typing import Annotated

from pydantic import Field, StringConstraints

from golemcore.auto.subagents.team import Team
from golemcore.auto.subagents.wording import LONGEST_TASK, summary
from golemcore.domain.tools import Invocation, Output

MOST_STEPS = 8
SPAWNED = "Started. The result will arrive in this chat by itself, so do not wait for it or start it again."
WAITED_INSTEAD = "Nothing can be delivered later here, so this ran at once.\n\n"

Task = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TASK)]


async def delegate(
    invocation: Invocation,
    tasks: Annotated[list[Task], Field(min_length=1, max_length=MOST_STEPS, description="One for each subagent")],
    in_sequence: Annotated[bool, Field(description="Each sees the results before it; else side by side")] = False,
    background: Annotated[bool, Field(description="Do not wait; the result arrives in the chat later")] = False,
    *,
    team: Team,
) -> Output:
    """Hand long or parallel work, such as research, to subagents, and get their short reports. They have your tools
    and folder but see nothing of this conversation, so make each task complete in itself."""
    turn = invocation.turn
    if background and turn.pushes and turn.chat.address.is_pushed and not turn.brief:
        await team.spawn(turn, tasks, in_sequence=in_sequence)
        return Output(SPAWNED)
    errand = await team.wait_for(turn, tasks, in_sequence=in_sequence)
    failed = not any(step.report and step.report.done for step in errand.steps)
    return Output(WAITED_INSTEAD * background + summary(errand.reports), errand.outside, failed=failed)
