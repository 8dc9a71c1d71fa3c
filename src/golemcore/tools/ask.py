"""A question to the person, in the middle of a turn."""

from typing import Annotated

from pydantic import Field, StringConstraints

from golemcore.domain.questions import Questions
from golemcore.domain.tools import Invocation

WAIT = 600

Choice = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


async def ask(
    invocation: Invocation,
    question: Annotated[str, Field(min_length=1, max_length=2000)],
    choices: Annotated[list[Choice], Field(min_length=2, max_length=8)],
    *,
    questions: Questions,
) -> str:
    """Put a question with choices to the person, and wait for the answer."""
    decision = await questions.ask(invocation, question, choices, WAIT, is_approval=False)
    if decision.answer is None:
        return "No choice was made. If a message follows, it is the answer; if not, end your turn with the question."
    return f"The person answered: {decision.answer}"
