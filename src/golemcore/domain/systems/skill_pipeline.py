from golemcore.domain.hand_over import MOST_HAND_OVERS, may_hand_over
from golemcore.domain.model.entries import Note, SkillChosen
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.recorder import Recorder
from golemcore.domain.system import Phase


class SkillPipelineSystem:
    """Hands the turn to the active skill's `next_skill`. The loop then finds the transcript unanswered."""

    order = 57
    phase = Phase.SETTLE

    def __init__(self, library: SkillLibrary, recorder: Recorder) -> None:
        self._library = library
        self._recorder = recorder

    async def run(self, turn: Turn) -> None:
        if not turn.transcript.skill:
            return
        skills = await self._library.skills()
        current = skills.get(turn.transcript.skill)
        if not current or not current.next_skill:
            return
        if not (following := skills.get(current.next_skill)):
            refusal = "it is missing or unavailable"
        elif following.name in {current.name, *(chosen.skill for chosen in turn.all(SkillChosen))}:
            refusal = "that would be a cycle"
        elif not may_hand_over(turn):
            refusal = f"a turn has at most {MOST_HAND_OVERS} hand-overs"
        else:
            note = Note(f'The stage "{current.name}" is done. Carry on with "{following.name}".')
            await self._recorder.record(turn, SkillChosen(following.name, following.tier, hand_over=True), note)
            return
        turn.notices[f"The skill {current.name} did not hand over to {current.next_skill}, because {refusal}."] = None
