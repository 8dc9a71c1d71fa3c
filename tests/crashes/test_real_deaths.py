"""Real processes that really die."""

from pathlib import Path

import pytest
from support.helpers import until

from crashes.fragile import STRIKES
from crashes.served import run_through_kills, served
from golemcore.domain.courier import SET_ASIDE

pytestmark = pytest.mark.usefixtures("encoder")


async def test_no_message_is_lost_to_kills(tmp_path):
    tally = await run_through_kills(tmp_path, seed=1, messages=10, kills=2)
    assert tally.lost == 0
    assert tally.doubled <= 2


async def restart_until_it_lives(program):
    for _ in range(STRIKES + 2):
        await program.start(Path(__file__).with_name("fragile.py"))
        await until(lambda: program.has_died() or program.is_idle())
        if not program.has_died():
            return
    pytest.fail("It dies at every start.")


async def test_a_turn_that_keeps_crashing_is_set_aside_and_its_neighbours_are_answered(tmp_path):
    async with served(tmp_path) as program:
        for person, text in [(1001, "#before"), (1000, "#poison"), (1002, "#after")]:
            program.telegram.say(text, person)
        await restart_until_it_lives(program)
        assert "I set your message aside" in program.texts(1000)[-1]
        assert "Here is my answer to #before." in program.texts(1001)
        assert "Here is my answer to #after." in program.texts(1002)
        await program.telegram.ask("#again", "#again.", user=1000)


async def test_a_reply_that_keeps_crashing_is_set_aside_and_its_chat_goes_on(tmp_path):
    async with served(tmp_path) as program:
        program.telegram.say("#venom", 1000)
        await restart_until_it_lives(program)
        assert program.texts(1000)[-1] == SET_ASIDE
        await program.telegram.ask("#again", "#again.", user=1000)
