from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.memory import Recall
from golemcore.domain.system import Phase


class RagIndexingSystem:
    """Has the exchange indexed for recall. The index follows the journal in the background, so nobody waits."""

    order = 55
    phase = Phase.SETTLE

    def __init__(self, recall: Recall) -> None:
        self._recall = recall

    async def run(self, turn: Turn) -> None:
        self._recall.catch_up()
