"""Commands that answer a question. A button sends one of them too, so both pass the same check."""

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.questions import APPROVE, DENY
from golemcore.domain.model.turn import Turn
from golemcore.domain.questions import Questions


async def approve(turn: Turn, argument: str, *, questions: Questions) -> str:
    """Approve what I asked to do"""
    return await _decide(turn, APPROVE, argument, questions)


async def deny(turn: Turn, argument: str, *, questions: Questions) -> str:
    """Deny what I asked to do, with a reason if you like"""
    return await _decide(turn, DENY, argument, questions)


async def answer(turn: Turn, argument: str, *, questions: Questions) -> str:
    """Answer a question by its id: /answer ID CHOICE"""
    name, _, choice = argument.partition(" ")
    await questions.answer(name, choice.strip(), turn.sender.id, as_person=turn.sender.id, closes=turn.id)
    return ""


async def _decide(turn: Turn, choice: str, note: str, questions: Questions) -> str:
    mine = [
        question
        for question in await questions.pending()
        if question.is_approval and (question.conversation, question.asked_of) == (turn.conversation, turn.sender.id)
    ]
    if len(mine) != 1:
        raise RefusalError("Several approvals are open; use their buttons." if mine else "No approval is open.")
    await questions.answer(mine[0].id, choice, turn.sender.id, note, as_person=turn.sender.id, closes=turn.id)
    return ""
