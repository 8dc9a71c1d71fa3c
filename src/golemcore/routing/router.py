"""Search answers when it is sure, and the classifier when it is not."""

import asyncio
import logging

from golemcore.domain.errors import GolemError, ModelError
from golemcore.domain.model.skills import Route
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.routing.classifier import Classifier
from golemcore.routing.index import SkillIndex

log = logging.getLogger(__name__)

SEARCH_DEADLINE = 5
LEAST_CONFIDENCE = 0.5


class HybridRouter:
    def __init__(self, library: SkillLibrary, index: SkillIndex, classifier: Classifier, deadline: float) -> None:
        self._library = library
        self._index = index
        self._classifier = classifier
        self._deadline = deadline

    async def route(self, turn: Turn) -> Route:
        try:
            search = await asyncio.wait_for(asyncio.shield(self._index.search(turn.intake.text)), SEARCH_DEADLINE)
        except TimeoutError:
            raise GolemError("the skills are still being indexed.") from None
        skills, current = await self._library.skills(), turn.transcript.skill
        if search.sure and (search.skill or not current):
            return Route(search.skill, skills[search.skill].tier if search.skill else None, "search", search.candidates)
        names = dict.fromkeys([*(candidate.name for candidate in search.candidates), current or ""])
        try:
            async with asyncio.timeout(self._deadline):
                verdict = await self._classifier.pick(turn, [skills[name] for name in names if name in skills])
        except (ModelError, TimeoutError) as error:
            log.info("The classifier gave no hint: %s", str(error) or "it missed its deadline.")
            verdict = None
        if not verdict:
            return Route(candidates=search.candidates)
        skill = skills[verdict.skill] if verdict.skill and verdict.confidence >= LEAST_CONFIDENCE else None
        tier = (skill.tier if skill else None) or verdict.tier
        return Route(skill.name if skill else None, tier, "classifier", search.candidates)
