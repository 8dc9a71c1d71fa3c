from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.memory import Knowledge, Recall
from golemcore.domain.system import Phase


class RagIndexingSystem:
    """Has the exchange indexed. Both indexes follow the journal in the background, so nobody waits."""

    order = 55
    phase = Phase.SETTLE

    def __init__(self, recall: Recall, knowledge: Knowledge) -> None:
        self._recall = recall
        self._knowledge = knowledge

    async def run(self, turn: Turn) -> None:
        self._recall.catch_up(turn.conversation.owner)
        self._knowledge.catch_up(turn.conversation.owner)
