"""The limit on passing one turn from skill to skill."""

from golemcore.domain.model.entries import SkillChosen
from golemcore.domain.model.turn import Turn

MOST_HAND_OVERS = 5


def may_hand_over(turn: Turn) -> bool:
    return sum(chosen.hand_over for chosen in turn.all(SkillChosen)) < MOST_HAND_OVERS
