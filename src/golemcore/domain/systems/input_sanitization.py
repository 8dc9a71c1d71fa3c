from collections.abc import Awaitable, Callable

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.safety import Mask, Rates
from golemcore.domain.steering import Steering
from golemcore.domain.system import Phase

BATCH_WAIT = 1.0


class InputSanitizationSystem:
    """Refuses input over a limit, takes in what came with it, and removes what could hide text from its sender."""

    order = 10
    phase = Phase.INTAKE

    def __init__(
        self,
        reveal: Callable[[str], str],
        receive_media: Callable[[Turn], Awaitable[None]],
        steering: Steering,
        mask: Mask,
        rates: Rates,
        max_length: int,
    ) -> None:
        self._reveal = reveal
        self._receive_media = receive_media
        self._steering = steering
        self._mask = mask
        self._rates = rates
        self._max_length = max_length

    async def run(self, turn: Turn) -> None:
        intake = turn.intake
        if len(intake.text) > self._max_length:
            raise RefusalError(
                f"That message is over the limit of {self._max_length:,} characters; "
                "send it in parts, or raise BOT_SECURITY_MAX_INPUT_LENGTH."
            )
        # An album or a burst of forwards counts as one message.
        if intake.message.addressed and not (intake.message.batch and turn.records):
            self._rates.admit(turn)
        await self._receive_media(turn)
        if self._mask.blocks(intake.text):
            raise RefusalError("The owner's content policy blocks that message; put it another way.")
        intake.text = self._mask(self._reveal(intake.text))
        if not intake.text.strip() and not intake.attached:
            raise RefusalError("That message has no visible text; type something and send it again.")
        intake.continues = intake.message.batch and await self._steering.arrives_for(turn, BATCH_WAIT)
