"""The heartbeat on the fake clock, which starts at 09:30 UTC."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from golemcore.domain.errors import ModelKeyError
from golemcore.testing import call


@pytest.fixture
def telegram():
    return SimpleNamespace(name="telegram", healthy=True)


@pytest.fixture
def beating(start, telegram, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**12))

    async def beating(**settings):
        bot = await start(TELEGRAM_ALLOWED_USERS="1000", channels=[telegram], **settings)
        bot.channel.name = "telegram"
        await bot.restart()
        await bot.work()
        return bot

    return beating


def heard(bot):
    return [reply.text for reply in bot.channel.sent]


async def test_while_off_it_does_nothing(beating, telegram):
    bot = await beating()
    telegram.healthy = False
    await bot.work(days=1)
    assert (heard(bot), bot.model.requests) == ([], [])
    assert await bot.container.marks().all(None, "heartbeat") == set()


async def test_a_healthy_week_is_silent_and_calls_no_model(beating):
    bot = await beating(BOT_HEARTBEAT_INTERVAL=30)
    for _ in range(7 * 12):
        bot.clock.advance(hours=2)
        await bot.container.heartbeat().tick(bot.clock.now())
    await bot.settle()
    assert (heard(bot), bot.model.requests) == ([], [])
    assert len(await bot.container.marks().all(None, "heartbeat")) == 1


async def test_changes_go_once_to_the_last_active_chat_across_restarts(beating, telegram, monkeypatch):
    bot = await beating(BOT_HEARTBEAT_INTERVAL=30)
    message = bot.message("hello", chat="1000")
    topic = replace(message.conversation, address=replace(message.conversation.address, thread="7"))
    await bot.container.conversations().ask(replace(message, conversation=topic))
    telegram.healthy = False
    for _ in range(3):
        await bot.work(minutes=30)
        await bot.restart()
        await bot.work()
    telegram.healthy = True
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    await bot.work(minutes=30)
    assert heard(bot)[1:] == [
        "Problem: the telegram channel is not receiving.",
        "Problem: the workspace's disk has less than 500 MB free.\nResolved: the telegram channel is not receiving.",
    ]
    assert {reply.conversation.key for reply in bot.channel.sent} == {"telegram:1000:7"}
    assert len(bot.model.turns) == 1


@pytest.mark.parametrize(("hours", "expected"), [("9:00-12:00", [9, 10, 11]), ("22:00 - 01:00", [22, 23, 0])])
async def test_check_ins_keep_their_cadence_and_the_owners_active_hours(beating, hours, expected):
    bot = await beating(BOT_CHECK_IN_INTERVAL=60, BOT_CHECK_IN_PROBABILITY=1, BOT_CHECK_IN_ACTIVE_HOURS=hours)
    await bot.say("/settings timezone Asia/Tokyo", chat="1000")
    at = []
    bot.model.script(lambda request: at.append(bot.clock.now("Asia/Tokyo").hour) or "Nothing to say.")
    for _ in range(48):
        await bot.work(minutes=30)
    assert at == expected
    assert heard(bot)[1:] == []


async def test_a_chance_that_is_not_taken_costs_nothing(beating):
    bot = await beating(BOT_CHECK_IN_INTERVAL=10, BOT_CHECK_IN_PROBABILITY=0)
    for _ in range(10):
        await bot.work(minutes=10)
    assert bot.model.requests == []


async def test_a_check_in_starts_small_and_speaks_only_through_notify(beating):
    bot = await beating(BOT_CHECK_IN_INTERVAL=60, BOT_CHECK_IN_PROBABILITY=1)
    await bot.say("A long history.", chat="1000")
    bot.model.script(call("notify", text="How did it go?"), "Inner monologue.")
    await bot.restart()
    await bot.work(minutes=59)
    assert heard(bot) == ["ok"]
    await bot.work(minutes=1)
    assert heard(bot) == ["ok", "How did it go?"]
    assert "A long history." not in [message.text for message in bot.model.turns[-1].prompt.messages]


async def test_a_wrong_key_pauses_check_ins_across_restarts(beating):
    bot = await beating(BOT_CHECK_IN_INTERVAL=30, BOT_CHECK_IN_PROBABILITY=1)
    bot.model.turns.clear()
    bot.model.script(ModelKeyError("The key is wrong."))
    for _ in range(6):
        await bot.work(minutes=30)
        await bot.restart()
    (report,) = heard(bot)
    assert ("paused" in report, "The key is wrong." in report, len(bot.model.turns)) == (True, True, 3)
    bot.model.script("ok")
    await bot.work(days=1)
    await bot.work(minutes=30)
    assert len(bot.model.turns) == 5
