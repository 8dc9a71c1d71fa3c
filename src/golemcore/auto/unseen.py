"""Tells of approvals that unattended runs are waiting for, where no button can be pushed."""

from datetime import datetime

from golemcore.auto.runs import Runs
from golemcore.domain.model.messages import Origin
from golemcore.domain.questions import Questions


class UnseenApprovals:
    def __init__(self, questions: Questions, runs: Runs) -> None:
        self._questions = questions
        self._runs = runs

    async def tick(self, now: datetime) -> None:
        while self._questions.unseen:
            question = self._questions.unseen[0]
            if any(waiting.id == question.id for waiting in await self._questions.pending()):
                text = f"{question.text}\n\nTo go on, run: golemcore approval approve {question.id}"
                await self._runs.tell(question.conversation, text, question.id, Origin.AUTO)
            self._questions.unseen.popleft()
