"""The scripted conversation: what people say, what the model makes of it, and what they must see in the end."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass

from support.helpers import write_skill

from golemcore.domain.model.entries import Answer, ToolCall, ToolResult
from golemcore.domain.model.llm import Completion, UserMessage
from golemcore.domain.tools import Invocation
from golemcore.security.policy import Asks, Need
from golemcore.tools.function import FunctionTool
from golemcore.tools.skill_transition import skill_transition


@dataclass(frozen=True)
class Scene:
    says: tuple[str, ...]
    sees: tuple[str, ...]
    """Patterns, each of which must be on the person's screen once."""
    effect: str | None = None
    has_neighbour: bool = False


SCENES = {
    "plain": Scene(("#plain",), ("Done: plain",)),
    "streamed": Scene(("#stream",), ("Done: stream",)),
    "parts": Scene(("#parts",), ("First of three", "Second of three", "Done: parts")),
    "read": Scene(("#look",), ("Done: look",)),
    "write": Scene(("#pay",), ("Done: pay",), effect="pay", has_neighbour=True),
    "approval": Scene(("#wire",), ("May I wire", "Done: wire"), effect="wire"),
    "steering": Scene(("#dawdle",), ("Done: dawdle", "Done:.* hurry")),
    "hand-over": Scene(("#bake",), ("Done: bake", "Done: the second stage")),
    "command": Scene(("/new",), ("This is a new conversation",)),
    "summary": Scene(("#plain", "/compact 0"), ("Done: plain", "I summarised|nothing to summarise")),
}
NEIGHBOUR = Scene(("#hello",), ("Done: hello",))
TOOLS = ("look", "pay", "wire", "dawdle", "bake")


def write_skills(workspace):
    write_skill(workspace, "dough", "Kneading", next_skill="oven")
    write_skill(workspace, "oven", "Baking")


def tools(life):
    def take_effect(name):
        with life.still:
            life.world.effects.append(name)
            life.at(f"after the effect of {name}")
        return "It took effect."

    async def look():
        return "Seen."

    async def pay():
        return take_effect("pay")

    async def wire(invocation: Invocation):
        await life.container.policy().require(invocation, "100 to Bob", Need("wire money", Asks.EVERY_TIME))
        return take_effect("wire")

    async def dawdle(invocation: Invocation):
        await life.hear(invocation.turn.sender.name, "#hurry")
        return "Dawdled."

    async def bake(invocation: Invocation):
        parts = life.container
        needs = {"library": parts.library(), "lessons": parts.lessons(), "recorder": parts.recorder()}
        return await skill_transition(invocation, "dough", index=parts.skill_index(), **needs)

    return [FunctionTool(tool, reads=tool in (look, dawdle)) for tool in (look, pay, wire, dawdle, bake)]


class Model:
    """Answers from the request alone, as a real one does, and notes what is wrong with being asked."""

    def __init__(self, life):
        self._life = life
        self.requests, self.faults = [], []

    async def complete(self, request, on_text):
        self.requests.append(request)
        messages = request.prompt.messages
        if not is_well_formed(messages):
            self.faults.append(f"a malformed request: {messages}")
        if not request.prompt.tools:
            if self._life.rows("SELECT 1 FROM journal WHERE kind = 'summary'"):
                self.faults.append("asked again for the summary")
            return Completion(Answer("Facts: a summary."))
        cues, answer = _answer(messages)
        if self._is_in_journal(answer):
            self.faults.append(f"asked again for {answer}")
        if cues in (["stream"], ["wire"]):
            await self._stream(on_text)
        return Completion(answer)

    def _is_in_journal(self, answer):
        held = [json.loads(entry) for (entry,) in self._life.rows("SELECT entry FROM journal WHERE kind = 'answer'")]
        return any((entry["text"], bool(entry.get("calls"))) == (answer.text, bool(answer.calls)) for entry in held)

    async def _stream(self, on_text):
        on_text("Let me")
        # A preview is dropped when its own storage fails.
        with suppress(TimeoutError):
            async with asyncio.timeout(0.2):
                while not any(message.text == "Let me" for message in self._life.shown()):
                    await asyncio.sleep(0.002)


def _answer(messages):
    answered = [number for number, m in enumerate(messages) if isinstance(m, Answer) and not m.calls]
    fresh = messages[answered[-1] + 1 :] if answered else messages
    said = " ".join(message.text.partition("<context>")[0] for message in fresh if isinstance(message, UserMessage))
    cues = re.findall(r"#(\w+)", said)
    if cues and cues[0] in TOOLS and not any(isinstance(message, ToolResult) for message in fresh):
        return cues, Answer("", (ToolCall(f"call_{cues[0]}", cues[0], {}),))
    if cues == ["bake"] and "RULE-dough" not in fresh[-1].text:
        # The switch was cut off, and the model is free to make it again.
        return cues, Answer("Again.", (ToolCall(f"call_{len(fresh)}", "bake", {}),))
    lead = "First of three\n\nSecond of three\n\n" if cues == ["parts"] else ""
    return cues, Answer(f"{lead}Done: {' and '.join(cues) or 'the second stage'}")


def is_well_formed(messages):
    """It begins with the person, follows each call at once with its result, and leaves something to answer."""
    due = []
    for message in messages:
        if isinstance(message, ToolResult) != bool(due) or (due and due.pop(0) != message.call_id):
            return False
        if isinstance(message, Answer):
            due = [call.id for call in message.calls]
    return not due and isinstance(messages[0], UserMessage) and not isinstance(messages[-1], Answer)
