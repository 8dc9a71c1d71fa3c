"""Notices a turn that is going nowhere. All of it is read from the turn's journal, so a restart resets nothing."""

from collections import Counter

from golemcore.domain.model.entries import Answer, ToolCall, ToolResult
from golemcore.domain.model.messages import Ending, Outcome
from golemcore.domain.model.turn import Turn

REPEATS_TO_WARN = 3
REPEATS_TO_HALT = 4
FAILED_STEPS_TO_WITHDRAW = 5
REPEAT_WARNING = "\n\n[This call keeps giving the same result. Do something else, or answer; one more ends the turn.]"


def finished_calls(turn: Turn) -> list[tuple[ToolCall, ToolResult]]:
    results = {result.call_id: result for result in turn.all(ToolResult)}
    return [(call, results[call.id]) for answer in turn.all(Answer) for call in answer.calls if call.id in results]


def repeats(turn: Turn, call: ToolCall, result: str) -> int:
    """How often this call has given this result, now included.

    Rerunning a check between different edits is progress, so the count starts again at any call that is new.
    """
    times = 0
    seen: set[tuple[str, str, str]] = set()
    this = (call.name, repr(call.arguments), result)
    for earlier, outcome in finished_calls(turn):
        step = (earlier.name, repr(earlier.arguments), outcome.text.removesuffix(REPEAT_WARNING))
        times = (times if step in seen else 0) + (step == this)
        seen.add(step)
    return times + 1


def is_withdrawn(turn: Turn, tool: str) -> bool:
    """Whether every call to the tool failed in each of its last few steps."""
    failed = {result.call_id: result.failed for result in turn.all(ToolResult)}
    steps = [[failed[c.id] for c in a.calls if c.name == tool and c.id in failed] for a in turn.all(Answer)]
    recent = [all(step) for step in steps if step][-FAILED_STEPS_TO_WITHDRAW:]
    return sum(recent) == FAILED_STEPS_TO_WITHDRAW


def halted(turn: Turn, reason: str) -> Outcome:
    """End a turn early, and tell the person what the tools did."""
    counts = Counter(f"{call.name}{' (failed)' * result.failed}" for call, result in finished_calls(turn))
    done = " So far I ran: " + ", ".join(f"{name} ×{times}" for name, times in counts.items()) + "." if counts else ""
    return Outcome(Ending.HALTED, f"{reason}{done} Tell me if I should go on.")
