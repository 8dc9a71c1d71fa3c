"""The model's own way to find and load a skill, whatever the router chose."""

from typing import Annotated

from pydantic import Field

from golemcore.domain.errors import GolemError, ToolError
from golemcore.domain.hand_over import MOST_HAND_OVERS, may_hand_over
from golemcore.domain.model.entries import Said, SkillChosen
from golemcore.domain.model.messages import Origin
from golemcore.domain.model.skills import Lesson, Teacher
from golemcore.domain.ports.skills import LessonStore, SkillLibrary, SkillSearch
from golemcore.domain.recorder import Recorder
from golemcore.domain.tools import Invocation

SUGGESTIONS = 6


async def skill_transition(
    invocation: Invocation,
    target_skill: Annotated[str, Field(min_length=1, max_length=500)],
    reason: str = "",
    *,
    library: SkillLibrary,
    index: SkillSearch,
    lessons: LessonStore,
    recorder: Recorder,
) -> str:
    """Switch to a skill (instructions for a kind of task) by name. Give a few words instead to search the skills."""
    turn, skills = invocation.turn, await library.skills()
    if not (skill := skills.get(target_skill.strip())):
        if problem := next((problem for problem in await library.problems() if problem.name == target_skill), None):
            raise ToolError(f"The skill {problem.name} cannot be used. {problem.reason} Go on without it.")
        try:
            search = await index.search(target_skill, turn.conversation.owner)
        except GolemError:
            raise ToolError(f"There is no skill named {target_skill!r}. Go on without one.") from None
        found = [skills[c.name] for c in search.candidates[:SUGGESTIONS] if c.name in skills]
        lines = "".join(f"\n- {skill.name}: {skill.description[:200]}" for skill in found)
        return f"There is no skill named {target_skill!r}, so nothing changed.{' The closest:' * bool(found)}{lines}"
    if skill.name == turn.transcript.skill:
        return f"{skill.name} is active already."
    if not may_hand_over(turn):
        raise ToolError(f"A turn has at most {MOST_HAND_OVERS} hand-overs. Finish with the skill that is active.")
    current = skills.get(turn.transcript.skill or "")
    planned = current and skill.name in (current.next_skill, *(step.skill for step in current.transitions))
    first = not any(chosen.hand_over for chosen in turn.all(SkillChosen))
    # Overruling the router is a lesson, unless it is a pipeline's next stage or a page may have asked for it.
    if first and not planned and not turn.transcript.tainted and turn.request.message.origin is Origin.PERSON:
        lesson = Lesson(" ".join(said.text for said in turn.all(Said)), skill.name, Teacher.MODEL)
        await lessons.add(turn.conversation.owner, [lesson], turn.conversation.key)
    await recorder.record(turn, SkillChosen(skill.name, skill.tier, hand_over=True))
    return f"{skill.name} is active now, and its instructions follow."
