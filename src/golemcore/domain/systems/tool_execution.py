import asyncio
import logging
from itertools import groupby

from golemcore.domain.errors import GolemError, StorageError, ToolError
from golemcore.domain.events import Events
from golemcore.domain.model.entries import ToolCall, ToolResult, ToolStarted
from golemcore.domain.model.events import ToolRunning
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.safety import Mask
from golemcore.domain.recorder import Recorder
from golemcore.domain.runaway import REPEAT_WARNING, REPEATS_TO_HALT, REPEATS_TO_WARN, halted, is_withdrawn, repeats
from golemcore.domain.system import Phase
from golemcore.domain.tools import Invocation, Toolbox
from golemcore.domain.view import INTERRUPTED
from golemcore.domain.windows import shorten

log = logging.getLogger(__name__)

LONGEST_RESULT = 16_000


class ToolExecutionSystem:
    """Runs the model's calls: reads side by side, and everything else in order and at most once."""

    order = 40
    phase = Phase.STEP

    def __init__(self, toolbox: Toolbox, recorder: Recorder, events: Events, mask: Mask) -> None:
        self._toolbox = toolbox
        self._recorder = recorder
        self._events = events
        self._mask = mask

    async def run(self, turn: Turn) -> None:
        for reading, group in groupby(turn.transcript.open_calls, lambda call: self._only_reads(turn, call)):
            calls = list(group)
            for batch in [calls] if reading else [[call] for call in calls]:
                results = await asyncio.gather(*(self._result(turn, call) for call in batch))
                for call, result in zip(batch, results, strict=True):
                    await self._record(turn, call, result)
                if turn.outcome:
                    return

    def _only_reads(self, turn: Turn, call: ToolCall) -> bool:
        tool = self._toolbox.permitted(turn).get(call.name)
        return tool is None or tool.only_reads(call.arguments)

    async def _record(self, turn: Turn, call: ToolCall, result: ToolResult) -> None:
        times = repeats(turn, call, result.text)
        if times == REPEATS_TO_WARN:
            result = ToolResult(call.id, result.text + REPEAT_WARNING, result.failed)
        await self._recorder.record(turn, result)
        if times >= REPEATS_TO_HALT:
            turn.outcome = halted(turn, f"I stopped, because I kept making the same {call.name} call to no effect.")

    async def _result(self, turn: Turn, call: ToolCall) -> ToolResult:
        failed = True
        try:
            text, failed = await self._invoke(turn, call), False
        except StorageError:
            raise
        except GolemError as error:
            text = f"Error: {error}"
        except Exception as error:
            log.exception("The tool %s met a bug", call.name)
            text = f"Error: {call.name} failed with {type(error).__name__}: {error}. Try another way."
        return ToolResult(call.id, shorten(self._mask(text), LONGEST_RESULT) or "(no output)", failed)

    async def _invoke(self, turn: Turn, call: ToolCall) -> str:
        tools = self._toolbox.permitted(turn)
        if call.flaw:
            raise ToolError(call.flaw)
        if call.name not in tools:
            raise ToolError(f"There is no tool named {call.name!r}. Use one of: {', '.join(tools)}.")
        if is_withdrawn(turn, call.name):
            raise ToolError(f"{call.name} keeps failing and is withdrawn for this turn. Tell the person what happened.")
        if not self._only_reads(turn, call):
            if ToolStarted(call.id) in turn.all(ToolStarted):
                raise ToolError(INTERRUPTED)
            await self._recorder.record(turn, ToolStarted(call.id))
        detail = " ".join(value for value in call.arguments.values() if isinstance(value, str))
        self._events.publish(turn, ToolRunning(call.name, detail))
        return await tools[call.name].run(Invocation(turn, call))
