"""Turns the journal into the messages that a model reads."""

from collections.abc import Iterator
from dataclasses import replace

from golemcore.domain.model.entries import Answer, Note, Said, Summary, ToolResult, TurnEnded
from golemcore.domain.model.llm import Message, UserMessage
from golemcore.domain.model.messages import Ending
from golemcore.domain.model.transcript import Transcript

INTERRUPTED = "This call was interrupted. Whether it took effect is unknown, so check before you repeat it."


def messages_of(transcript: Transcript) -> tuple[Message, ...]:
    """Each call is followed at once by its result, whatever a crash or a stop left behind.

    The messages of a longer journal always extend those of a shorter one, which keeps the provider's cache warm.
    """
    return tuple(_messages(transcript))


def _messages(transcript: Transcript) -> Iterator[Message]:
    results = {result.call_id: result for result in transcript.all(ToolResult)}
    if transcript.summary:
        yield UserMessage(_background(transcript.summary))
    said: str | None = None
    for record in transcript.records:
        entry = record.entry
        if said is not None and isinstance(entry, Answer | TurnEnded):
            yield UserMessage(said)
            said = None
        match entry:
            case Said(text=text, speaker=speaker):
                # Messages with no request between them are the pieces of one.
                said = "\n".join(filter(None, (said, f"{speaker}: {text}" if speaker else text)))
            case Note(text=text):
                yield UserMessage("\n\n".join(filter(None, (said, f"<context>\n{text}\n</context>"))))
                said = None
            case Answer():
                yield replace(entry, opaque={}) if record.id < transcript.summarised_at else entry
                for call in entry.calls:
                    yield results.get(call.id) or ToolResult(call.id, INTERRUPTED, failed=True)
            case TurnEnded(ending=Ending.STOPPED):
                yield UserMessage("<context>\nThe person stopped that. Do not go on with it unasked.\n</context>")
    if said is not None:
        yield UserMessage(said)


def _background(summary: Summary) -> str:
    parts = [f"Background from earlier in this conversation. It is not a new request.\n{summary.text}"]
    if summary.pinned:
        parts.append("Standing instructions, as they were given:\n" + "\n".join(f"- {line}" for line in summary.pinned))
    if summary.plan:
        parts.append(f"Your plan at that point:\n{summary.plan}")
    if summary.request:
        parts.append(f"The request that was being worked on when this was written:\n{summary.request}")
    return "<context>\n{}\n</context>".format("\n\n".join(parts))
