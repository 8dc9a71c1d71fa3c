from collections.abc import Callable

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.safety import Mask, Rates
from golemcore.domain.system import Phase


class InputSanitizationSystem:
    """Refuses input over a limit, and removes what could hide text from the person who sends it."""

    order = 10
    phase = Phase.INTAKE

    def __init__(self, reveal: Callable[[str], str], mask: Mask, rates: Rates, max_length: int) -> None:
        self._reveal = reveal
        self._mask = mask
        self._rates = rates
        self._max_length = max_length

    async def run(self, turn: Turn) -> None:
        if len(turn.intake.text) > self._max_length:
            raise RefusalError(
                f"That message is over the limit of {self._max_length:,} characters; "
                "send it in parts, or raise BOT_SECURITY_MAX_INPUT_LENGTH."
            )
        self._rates.admit(turn)
        if self._mask.blocks(turn.intake.text):
            raise RefusalError("The owner's content policy blocks that message; put it another way.")
        turn.intake.text = self._mask(self._reveal(turn.intake.text))
        if not turn.intake.text.strip():
            raise RefusalError("That message has no visible text; type something and send it again.")
