import logging
from collections.abc import Awaitable, Callable

from golemcore.domain.errors import GolemError
from golemcore.domain.model.entries import Answer, Said
from golemcore.domain.model.messages import Ending, Outcome
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillRouter
from golemcore.domain.steering import Steering
from golemcore.domain.system import Phase
from golemcore.settings import Skills

log = logging.getLogger(__name__)

MOST_FRAGMENTS = 8


class SkillRoutingSystem:
    """Suggests a skill and a tier. It is a hint and never a gate, so a failure costs only the hint."""

    order = 15
    phase = Phase.INTAKE

    def __init__(
        self,
        router: SkillRouter,
        expects_more: Callable[[list[str]], bool],
        chimes_in: Callable[[Turn], Awaitable[bool]],
        steering: Steering,
        settings: Skills,
    ) -> None:
        self._router = router
        self._expects_more = expects_more
        self._chimes_in = chimes_in
        self._steering = steering
        self._settings = settings

    async def run(self, turn: Turn) -> None:
        if not turn.request.message.addressed and not turn.records and not await self._chimes_in(turn):
            turn.outcome = Outcome(Ending.SILENT, "")
            return
        # A remark that steers work under way must not pull the skill from under it.
        under_way = bool(turn.all(Answer))
        if not self._settings.matcher or (under_way and turn.transcript.skill):
            return
        fragments = [said.text for said in turn.all(Said)] + [turn.intake.text]
        if (
            not (under_way or turn.intake.message.batch)
            and len(fragments) < MOST_FRAGMENTS
            and self._expects_more(fragments)
        ):
            turn.intake.continues = await self._steering.arrives_for(turn, self._settings.fragment_wait)
        if turn.intake.continues or not any(fragments):
            return
        try:
            turn.route = turn.intake.route = await self._router.route(turn, " ".join(fragments))
        except Exception as error:
            log.info("This message goes without a skill: %s", error, exc_info=not isinstance(error, GolemError))
