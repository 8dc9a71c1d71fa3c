import logging

from golemcore.domain.model.entries import Note, SkillChosen
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.recorder import Recorder
from golemcore.domain.system import Phase

log = logging.getLogger(__name__)

MOST_HAND_OVERS = 5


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
        chosen = turn.all(SkillChosen)
        if not (following := skills.get(current.next_skill)):
            log.warning("The skill %s hands over to %s, which does not exist.", current.name, current.next_skill)
        elif following.name in {current.name, *(entry.skill for entry in chosen)}:
            log.warning("The skill %s hands back to %s, so the pipeline ends here.", current.name, following.name)
        elif sum(entry.hand_over for entry in chosen) < MOST_HAND_OVERS:
            await self._recorder.record(
                turn,
                SkillChosen(following.name, following.tier, hand_over=True),
                Note(f'The stage "{current.name}" is done. Carry on with "{following.name}".'),
            )
