"""Commands that put the person in control of what is remembered."""

from golemcore.domain.errors import RefusalError
from golemcore.domain.forgetting import Forgetting
from golemcore.domain.model.memory import Erasure, Fact, Source
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.memory import History, Notes, Recall
from golemcore.domain.questions import Questions

LISTED, FOUND = 100, 10
SOURCES = {Source.PERSON: "from our talk", Source.HAND: "written by hand", Source.OUTSIDE: "from outside content"}
HOW_TO_FORGET = "Erase with /forget and an id, a few words, `this conversation` or `everything`."


async def memory(turn: Turn, argument: str, *, notes: Notes, history: History, recall: Recall) -> str:
    """Show what I know and where from, or search it: /memory [words]"""
    owner, word = turn.conversation.owner, argument.casefold()
    facts = [fact for fact in notes.facts(owner) if word in fact.text.casefold()]
    lines = [f"- `{fact.id}` {fact.text} ({_origin(fact)})" for fact in facts[-LISTED:]]
    if argument:
        found = await recall.search(owner, argument, FOUND)
        lines += [
            f"- {p.at:%Y-%m-%d} in `{p.conversation}`, {p.speaker}: {' '.join(p.text[:200].split())}" for p in found
        ]
    else:
        lines.append(f"\nI keep {len(facts):,} facts, and can search {await history.count(owner):,} past messages.")
    return "\n".join([*(lines or ["I know nothing of that."]), "", HOW_TO_FORGET]).strip()


async def forget(turn: Turn, argument: str, *, forgetting: Forgetting, questions: Questions, timeout: float) -> str:
    """Erase something for good: /forget WORDS, an id, `this conversation` or `everything`"""
    conversation, what = turn.conversation, " ".join(argument.casefold().split())
    if not what:
        raise RefusalError(HOW_TO_FORGET)
    if what in ("everything", "all", "me"):
        erasure = Erasure(conversation.owner)
    elif what in ("this conversation", "conversation", "this chat"):
        erasure = Erasure(conversation.owner, conversation=conversation.key)
    else:
        erasure = await forgetting.of_words(conversation.owner, argument)
    preview = await forgetting.preview(erasure)
    if preview.needs_confirming(erasure):
        if conversation.is_group and not turn.sender.is_owner:
            raise RefusalError("In a group, only the owner can erase that much.")
        if not await questions.confirm(turn, f"Erase {preview}? This cannot be undone.", timeout):
            return "Nothing was erased."
    # The command's own text goes in the same commit.
    return f"I erased {await forgetting.erase(erasure, closes=turn.id)}."


def _origin(fact: Fact) -> str:
    return ", ".join(filter(None, (SOURCES[fact.source], fact.day, fact.conversation and f"`{fact.conversation}`")))
