"""Real processes that really die."""

from pathlib import Path

import pytest
from support.helpers import until

from crashes.served import run_through_kills, served
from golemcore.domain.courier import SET_ASIDE
from golemcore.domain.crashes import MOST_STRIKES

pytestmark = pytest.mark.usefixtures("encoder")


async def test_no_message_is_lost_to_kills(tmp_path):
    tally = await run_through_kills(tmp_path, seed=1, messages=10, kills=2)
    assert tally.lost == 0
    assert tally.doubled <= 2


async def test_a_turn_and_a_reply_that_keep_crashing_are_set_aside_and_the_rest_is_answered(tmp_path):
    async with served(tmp_path) as program:
        for person, text in [(1001, "#venom"), (1002, "#before"), (1000, "#poison"), (1003, "#after")]:
            program.telegram.say(text, person)
        for _ in range(2 * (1 + MOST_STRIKES) + 1):
            await program.start(Path(__file__).with_name("fragile.py"))
            await until(lambda: program.has_died() or program.is_idle())
            if not program.has_died():
                break
        assert not program.has_died()
        assert "I set your message aside" in program.texts(1000)[-1]
        assert SET_ASIDE in program.texts(1001)
        assert "Here is my answer to #before." in program.texts(1002)
        assert "Here is my answer to #after." in program.texts(1003)
        for person in (1000, 1001):
            await program.telegram.ask("#again", "#again.", user=person)
