"""Catches an answer that promises work and does none."""

import re

from golemcore.domain.model.entries import Answer, Note
from golemcore.domain.model.turn import Turn

NUDGE = Note("You said that you would act, but called no tool. Do it now, or say plainly that you cannot.", ("nudge",))
LONGEST_PROMISE = 200
_PROMISE = re.compile(
    r"\b(?:(?:i['’]m|i am) on it|(?:let me|i['’]ll|i will|i['’]m going to) (?:now |just |go |quickly )?"
    r"(?:check|look|search|run|fetch|read|find|create|write|set|schedule|remind|get (?:right )?on|do (?:it|that)|start)"
    r"|(?:reminder|alarm) (?:is |has been )?set|(?:one|just a) moment|working on it)\b|^on it\b",
    re.IGNORECASE,
)
_CONDITIONAL = re.compile(r"\?|\b(?:if|once|when)\b", re.IGNORECASE)


def needs_nudge(turn: Turn, answer: Answer) -> bool:
    """At most once, and only where the turn has called no tool at all."""
    if len(answer.text) > LONGEST_PROMISE or not _PROMISE.search(answer.text) or _CONDITIONAL.search(answer.text):
        return False
    idle = not any(earlier.calls for earlier in (*turn.all(Answer), answer))
    return idle and bool(turn.prompt and turn.prompt.tools) and NUDGE not in turn.all(Note)
