"""How an unattended run speaks, or keeps quiet. Both are tool calls, and never a magic word in its answer."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from golemcore.auto.runs import Runs
from golemcore.domain.errors import ToolError
from golemcore.domain.model.entries import Answer
from golemcore.domain.tools import Invocation

MOST_IN_A_RUN = 3


async def notify(
    invocation: Invocation, text: Annotated[str, Field(min_length=1, max_length=8000)], *, runs: Callable[[], Runs]
) -> str:
    """Tell the person something that they would want to be disturbed for. They see nothing else that you write."""
    turn = invocation.turn
    calls = [call.id for answer in turn.all(Answer) for call in answer.calls if call.name == invocation.call.name]
    if invocation.call.id in calls[MOST_IN_A_RUN:]:
        raise ToolError(f"A run may notify {MOST_IN_A_RUN} times. Leave the rest for the end.")
    origin, outside = turn.request.message.origin, turn.transcript.tainted
    await runs().tell(turn.chat, text, invocation.call.id, origin, outside=outside)
    return "The person has been told."


async def stay_silent() -> str:
    """Deliver nothing this time, because there is nothing worth saying."""
    return "Nothing will be delivered. End your turn."
