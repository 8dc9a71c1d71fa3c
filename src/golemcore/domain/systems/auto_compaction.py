from golemcore.domain.compaction_plan import CompactionPlan
from golemcore.domain.model.turn import Turn
from golemcore.domain.system import Phase


class AutoCompactionSystem:
    """Summarises old turns before the window fills, and after an overflow has shown how small it really is."""

    order = 18
    phase = Phase.STEP

    def __init__(self, plan: CompactionPlan) -> None:
        self._plan = plan

    async def run(self, turn: Turn) -> None:
        # A summary must never come between a call and its result.
        if not turn.transcript.open_calls:
            await self._plan.make_room(turn)
