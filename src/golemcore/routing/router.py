"""Search answers when it is sure, and the classifier when it is not. Its confident picks become lessons."""

import asyncio
import logging
from collections.abc import Mapping

from golemcore.domain.errors import GolemError, ModelError
from golemcore.domain.model.entries import Said
from golemcore.domain.model.skills import Candidate, Decider, Lesson, Route, Search, Skill, Teacher
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import LessonStore, SkillLibrary, SkillSearch
from golemcore.routing.classifier import Classifier, Verdict
from golemcore.routing.wording import is_follow_up

log = logging.getLogger(__name__)

SEARCH_DEADLINE = 5
LEAST_CONFIDENCE, LESSON_CONFIDENCE = 0.5, 0.85
# Up to this many words, a message that is worded as a follow-up is one. A longer one may bring its own subject.
BARE_FOLLOW_UP = 4
STILL_LIKELY = 3
EXPLAINED = 5


class HybridRouter:
    def __init__(
        self, library: SkillLibrary, index: SkillSearch, classifier: Classifier, lessons: LessonStore, deadline: float
    ) -> None:
        self._library = library
        self._index = index
        self._classifier = classifier
        self._lessons = lessons
        self._deadline = deadline
        self._swept: Mapping[str, Skill] | None = None

    async def route(self, turn: Turn, text: str) -> Route:
        skills = await self._library.skills()
        await self._sweep(skills)
        try:
            search = await asyncio.wait_for(self._index.search(text, turn.conversation.owner), SEARCH_DEADLINE)
        except TimeoutError:
            raise GolemError("the embedding model is still loading.") from None
        current, found = skills.get(turn.transcript.skill or ""), skills.get(search.skill or "")
        leans = bool(current) and is_follow_up(text)
        if current and leans and (len(text.split()) <= BARE_FOLLOW_UP or (search.sure and not found)):
            return _route(current, "follow-up", search)
        if search.sure:
            return _route(found, "search", search)
        if verdict := await self._ask(turn, text, search, skills):
            picked = skills[verdict.skill] if verdict.skill and verdict.confidence >= LEAST_CONFIDENCE else None
            await self._learn(turn, text, verdict)
            return _route(picked, "classifier", search, None if turn.brief else verdict.tier)
        if current and (leans or current.name in (candidate.name for candidate in search.candidates[:STILL_LIKELY])):
            return _route(current, "follow-up", search)
        return _route(None, "nobody", search)

    async def _ask(self, turn: Turn, text: str, search: Search, skills: Mapping[str, Skill]) -> Verdict | None:
        names = dict.fromkeys([*(candidate.name for candidate in search.candidates), turn.transcript.skill or ""])
        if not (shortlist := [skills[name] for name in names if name in skills]):
            return None
        try:
            async with asyncio.timeout(self._deadline):
                return await self._classifier.pick(turn, text, shortlist)
        except (ModelError, TimeoutError) as error:
            log.info("The classifier gave no hint: %s", str(error) or "it missed its deadline.")
            return None

    async def _learn(self, turn: Turn, text: str, verdict: Verdict) -> None:
        """Keeping the current skill may owe everything to the context, and so says nothing about these words."""
        kept = verdict.skill is not None and verdict.skill == turn.transcript.skill
        from_context = kept or (bool(turn.transcript.all(Said)) and is_follow_up(text))
        # Only a person's own messages teach, and a trial from the command line has no turn.
        if turn.id and not turn.brief and verdict.confidence >= LESSON_CONFIDENCE and not from_context:
            lesson = Lesson(text, verdict.skill, Teacher.CLASSIFIER)
            await self._lessons.add(turn.conversation.owner, [lesson], turn.conversation.key)

    async def _sweep(self, skills: Mapping[str, Skill]) -> None:
        """Lessons go when their skill's file does, even if it was deleted by hand."""
        if skills is self._swept:
            return
        self._swept = skills
        if gone := await self._lessons.skills() - skills.keys():
            gone -= {problem.name for problem in await self._library.problems()}
        # Only a whole look at the files tells a deleted skill from one that is not read yet.
        if gone and (gone := gone - (await self._library.refresh()).keys()):
            await self._lessons.drop(gone - {problem.name for problem in await self._library.problems()})


def _route(skill: Skill | None, decided_by: Decider, search: Search, tier: Tier | None = None) -> Route:
    shown = tuple(Candidate(candidate.name, round(candidate.score, 2)) for candidate in search.candidates[:EXPLAINED])
    return Route(skill.name if skill else None, (skill.tier if skill else None) or tier, decided_by, shown)
