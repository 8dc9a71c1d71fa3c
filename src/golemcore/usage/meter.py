"""Records what each model call used and cost."""

from golemcore.domain.model.llm import ModelInfo, Usage
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.storage import UsageLedger


def dollars(model: ModelInfo, usage: Usage) -> float | None:
    if model.input_price is None or model.output_price is None:
        return None
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    priced = (
        (fresh, model.input_price),
        (usage.cache_read_tokens, model.cache_read_price),
        (usage.cache_write_tokens, model.cache_write_price),
        (usage.output_tokens, model.output_price),
    )
    return sum(tokens * (model.input_price if price is None else price) for tokens, price in priced) / 1e6


class UsageMeter:
    def __init__(self, ledger: UsageLedger) -> None:
        self._ledger = ledger

    async def record(self, turn: Turn, model: ModelInfo, usage: Usage) -> None:
        skill = turn.transcript.skill
        await self._ledger.add(turn.conversation, turn.id, model.name, skill, usage, dollars(model, usage))
