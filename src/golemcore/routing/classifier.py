"""Asks a fast model to pick among the best candidates, when search is not sure."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from golemcore.domain.caller import ModelCaller
from golemcore.domain.errors import ModelError
from golemcore.domain.model.entries import Said
from golemcore.domain.model.llm import ModelChoice, Prompt, UserMessage
from golemcore.domain.model.skills import Skill
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.models import ModelCatalog
from golemcore.domain.speech import spoken
from golemcore.domain.windows import shorten

INSTRUCTIONS = """\
Pick the skill that suits the message, or "none" if none clearly does. A follow-up keeps the current skill.
Pick a tier: fast (small talk), default, smart (hard reasoning) or coding.
Answer with JSON alone: {"skill": "<name>", "confidence": 0..1, "model_tier": "<tier>"}"""


@dataclass(frozen=True)
class Verdict:
    skill: str | None
    confidence: float
    tier: Tier | None


class Classifier:
    def __init__(self, caller: ModelCaller, catalog: ModelCatalog, model: str | None) -> None:
        self._caller = caller
        self._catalog = catalog
        self._model = model

    async def pick(self, turn: Turn, text: str, skills: Sequence[Skill]) -> Verdict | None:
        """None where the model at hand is not one to ask."""
        choice = ModelChoice(self._model) if self._model else self._catalog.choice(Tier.FAST)
        if not (await self._catalog.info(choice.name)).picks_skills:
            return None
        lines = ["Skills:", *(f"- {skill.name}: {' '.join(skill.description.split())[:200]}" for skill in skills)]
        if earlier := turn.transcript.last(Said):
            lines += [f"Current skill: {turn.transcript.skill or 'none'}", f"Earlier: {shorten(earlier.text, 300)}"]
        lines.append(f"Message: {shorten(text, 1500)}")
        completion = await self._caller.attempt(turn, choice, Prompt(INSTRUCTIONS, (UserMessage("\n".join(lines)),)))
        return _verdict(spoken(completion.answer.text), skills)


def _verdict(text: str, skills: Sequence[Skill]) -> Verdict:
    try:
        # Models wrap JSON in prose and code fences.
        answer, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        named, confidence = str(answer["skill"]).casefold(), float(answer.get("confidence", 0.5))
    except (ValueError, KeyError, TypeError):
        raise ModelError("The classifier did not answer with the JSON that it was asked for.") from None
    if named not in ("none", "null", *(skill.name.casefold() for skill in skills)):
        raise ModelError("The classifier named a skill that it was not offered.")
    skill = next((skill.name for skill in skills if skill.name.casefold() == named), None)
    return Verdict(skill, confidence, Tier.named(answer.get("model_tier")))
