"""Decides whether to speak in a group when nobody has asked."""

import asyncio
import logging

from golemcore.domain.caller import ModelCaller
from golemcore.domain.errors import ModelError, OverLimitError
from golemcore.domain.model.entries import Answer, Said
from golemcore.domain.model.llm import Prompt, UserMessage
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.models import ModelCatalog
from golemcore.domain.speech import spoken

log = logging.getLogger(__name__)

INSTRUCTIONS = """\
You are {name}, an assistant in a group chat, and the last message is not addressed to you. Speak only if you can \
answer an open question or stop a costly mistake; stay out of people's own talk. Should you speak? Answer yes or no."""
RECENT, LONGEST, DEADLINE = 6, 300, 10


class Chiming:
    def __init__(self, caller: ModelCaller, catalog: ModelCatalog, name: str) -> None:
        self._caller = caller
        self._catalog = catalog
        self._name = name

    async def __call__(self, turn: Turn) -> bool:
        """Any doubt or failure means silence."""
        talk = [record.entry for record in turn.transcript.records if isinstance(record.entry, Said | Answer)]
        lines = [
            f"{entry.speaker if isinstance(entry, Said) else self._name}: {entry.text[:LONGEST]}"
            for entry in (*talk[-RECENT:], Said(turn.intake.text, turn.sender.name))
        ]
        prompt = Prompt(INSTRUCTIONS.format(name=self._name), (UserMessage("\n".join(lines)),))
        try:
            async with asyncio.timeout(DEADLINE):
                completion = await self._caller.attempt(turn, self._catalog.choice(Tier.FAST), prompt)
        except (ModelError, OverLimitError, TimeoutError) as error:
            log.info("I stay silent in %s: %s", turn.conversation.key, str(error) or "the model took too long.")
            return False
        return spoken(completion.answer.text).strip(" \n*\"'").lower().startswith("yes")
