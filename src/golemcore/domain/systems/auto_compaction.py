import logging
from datetime import datetime, timedelta

from golemcore.domain.caller import ModelCaller
from golemcore.domain.compaction import Compactor, old_part, weight
from golemcore.domain.errors import ModelError
from golemcore.domain.model.people import Conversation
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.prompt import PromptBuilder
from golemcore.domain.system import Phase
from golemcore.domain.windows import Windows, prompt_size
from golemcore.settings import Compaction

log = logging.getLogger(__name__)

PAUSE_AFTER_FAILURE = timedelta(minutes=5)


class AutoCompactionSystem:
    """Summarises old turns before the window fills, and after an overflow has shown how small it really is."""

    order = 18
    phase = Phase.STEP

    def __init__(
        self,
        compactor: Compactor,
        builder: PromptBuilder,
        caller: ModelCaller,
        windows: Windows,
        clock: Clock,
        settings: Compaction,
    ) -> None:
        self._compactor = compactor
        self._builder = builder
        self._caller = caller
        self._windows = windows
        self._clock = clock
        self._settings = settings
        self._paused: dict[Conversation, datetime] = {}

    async def run(self, turn: Turn) -> None:
        now = self._clock.now()
        self._paused = {conversation: until for conversation, until in self._paused.items() if until > now}
        if turn.transcript.open_calls or turn.conversation in self._paused:
            return
        model = await self._caller.model_for(turn)
        limit = self._windows.size(model, min(self._settings.max_tokens, 0.8 * self._windows.window(model)))
        size = prompt_size(self._builder.build(turn, model))
        if size <= limit:
            return
        # Keeping at most half of the room puts the next compaction several turns away.
        room = limit - (size - weight(turn.transcript.records))
        old = old_part(turn.transcript.records, self._settings.keep_last, room / 2)
        if weight(old) < limit / 10:
            return
        try:
            await self._compactor.compact(turn, old)
        except ModelError as error:
            log.warning("%s was not summarised, and keeps its history: %s", turn.conversation.key, error)
            turn.notices["Older messages could not be summarised. They are all kept, and I will try again."] = None
            self._paused[turn.conversation] = now + PAUSE_AFTER_FAILURE
