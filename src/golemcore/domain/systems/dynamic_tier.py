from collections.abc import Callable

from golemcore.domain.model.entries import Answer, ToolCall
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.system import Phase


class DynamicTierSystem:
    """Moves a turn up to the coding tier once its tool calls show code work, unless the person chose a tier."""

    order = 25
    phase = Phase.STEP

    def __init__(self, is_code_work: Callable[[ToolCall], bool], enabled: bool) -> None:
        self._is_code_work = is_code_work
        self._enabled = enabled

    async def run(self, turn: Turn) -> None:
        calls = (call for answer in turn.all(Answer) for call in answer.calls)
        if self._enabled and not turn.preferences.tier and any(map(self._is_code_work, calls)):
            turn.tier = Tier.CODING
