"""The plan of a long turn, which outlives a summary."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from golemcore.domain.model.entries import Plan
from golemcore.domain.recorder import Recorder
from golemcore.domain.tools import Invocation

BOXES = {"pending": "[ ]", "doing": "[>]", "done": "[x]"}


class Step(BaseModel):
    model_config = ConfigDict(defer_build=True)

    text: Annotated[str, Field(max_length=200)]
    status: Literal["pending", "doing", "done"] = "pending"


async def todo(
    invocation: Invocation, steps: Annotated[list[Step] | None, Field(max_length=40)] = None, *, recorder: Recorder
) -> str:
    """Keep the plan of a long task. Give the whole list of steps to replace it, or nothing to read it."""
    if steps is not None:
        await recorder.record(invocation.turn, Plan("\n".join(f"{BOXES[step.status]} {step.text}" for step in steps)))
    return invocation.turn.transcript.plan or "The plan is empty."
