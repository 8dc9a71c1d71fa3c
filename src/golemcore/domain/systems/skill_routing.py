import logging

from golemcore.domain.errors import GolemError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.skills import SkillRouter
from golemcore.domain.system import Phase

log = logging.getLogger(__name__)


class SkillRoutingSystem:
    """Suggests a skill and a tier. It is a hint and never a gate, so a failure costs only the hint."""

    order = 15
    phase = Phase.INTAKE

    def __init__(self, router: SkillRouter, enabled: bool) -> None:
        self._router = router
        self._enabled = enabled

    async def run(self, turn: Turn) -> None:
        if not self._enabled:
            return
        try:
            turn.intake.route = await self._router.route(turn)
        except Exception as error:
            log.info("This message goes without a skill: %s", error, exc_info=not isinstance(error, GolemError))
