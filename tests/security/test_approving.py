import pytest
from support.helpers import until

from golemcore.domain.model.messages import Ending
from golemcore.domain.model.questions import ALLOW, APPROVE
from golemcore.domain.ports.sandbox import JobResult
from golemcore.testing import call

APPEND = call("shell", command="echo x >> ledger", write=True)
ONLINE = call("shell", command="true", network=True)


def ledger(bot, folder="owner"):
    path = bot.home / "sandbox" / folder / "ledger"
    return path.read_text().count("x") if path.exists() else 0


async def asked(bot, *steps, person="owner"):
    """Start a turn, and return its question with nobody answering."""
    before = len(bot.channel.questions)
    bot.always_press(None)
    bot.model.script(*steps, "done")
    await bot.submit("go", person)
    return (await until(lambda: bot.channel.questions[before:]))[0]


async def test_a_command_writes_only_when_it_asks_and_is_approved(bot):
    unasked, denied = await bot.use(call("shell", command="echo x >> ledger"), APPEND)
    assert "write=true" in unasked.text
    assert "denied" in denied.text
    assert ledger(bot) == 0
    bot.always_press(APPROVE)
    await bot.use(APPEND, APPEND)
    assert (ledger(bot), len(bot.channel.questions)) == (2, 3)


async def test_an_approval_shows_exactly_what_will_run(bot):
    question = await asked(bot, call("shell", command="echo '```' \u202e\r; rm x", write=True, network=True))
    assert "changes files in your folder and let it use the network" in question.text
    assert "````\necho '```' \\u202e\\r; rm x\n````" in question.text


async def test_an_approval_is_used_once(bot):
    first = await asked(bot, APPEND, APPEND)
    await bot.press(first, APPROVE)
    await until(lambda: len(bot.channel.questions) == 2)
    await bot.press(first, APPROVE)
    await until(lambda: "no longer open" in bot.channel.sent[-1].text)
    assert ledger(bot) == 1


async def test_silence_means_no(bot):
    question = await asked(bot, APPEND)
    bot.clock.advance(seconds=61)
    await bot.settle()
    await bot.press(question, APPROVE)
    await bot.settle()
    assert "Nobody approved" in bot.model.seen
    assert ledger(bot) == 0


async def test_stop_withdraws_the_question(bot):
    await asked(bot, APPEND)
    await bot.say("/stop")
    await bot.settle()
    assert not await bot.container.questions().pending()


@pytest.mark.parametrize(("minutes_down", "runs"), [(5, 1), (600, 0)])
async def test_an_open_approval_outlives_a_restart_within_reason(bot, minutes_down, runs):
    question = await asked(bot, APPEND)
    await bot.__aexit__()
    bot.clock.advance(minutes=minutes_down)
    await bot.__aenter__()
    await bot.press(question, APPROVE)
    await bot.settle()
    assert (ledger(bot), len(bot.channel.questions)) == (runs, 1)


async def test_an_approved_command_is_not_run_again_after_a_restart(bot):
    await bot.press(await asked(bot, call("shell", command="echo x >> ledger; sleep 60", write=True)), APPROVE)
    await until(lambda: ledger(bot))
    await bot.restart()
    await bot.settle()
    assert "unknown" in bot.model.seen
    assert ledger(bot) == 1


async def test_typing_approves_only_as_a_command(bot):
    await asked(bot, APPEND, APPEND)
    await bot.submit("yes, and be quick")
    assert (await bot.say("/approve", "ann", "owner")).ending is Ending.REFUSED
    await bot.say("/deny too risky")
    await until(lambda: len(bot.channel.questions) == 2)
    assert "too risky" in bot.model.seen
    assert "be quick" in bot.model.seen
    await bot.say("/approve")
    await bot.settle()
    assert ledger(bot) == 1


async def test_allowing_covers_that_kind_of_call_in_that_conversation(bot):
    bot.always_press(ALLOW)
    await bot.use(APPEND, APPEND)
    await bot.say("/compact 0")
    await bot.restart()
    await bot.use(APPEND)
    assert (ledger(bot), len(bot.channel.questions)) == (3, 1)
    await bot.say("/new")
    await bot.use(APPEND, ONLINE)
    assert len(bot.channel.questions) == 3


async def test_what_was_allowed_before_outside_content_is_asked_again_after_it(bot):
    bot.always_press(ALLOW)
    await bot.use(APPEND, ONLINE, APPEND)
    assert ["outside content" in question.text for question in bot.channel.questions] == [False, False, True]


async def test_relaxed_mode_asks_for_the_network_and_not_for_writing(start):
    bot = await start(BOT_POLICY_MODE="Relaxed")
    await bot.use(APPEND, ONLINE)
    assert (ledger(bot), len(bot.channel.questions)) == (1, 1)


@pytest.mark.parametrize("by_command", [False, True])
async def test_off_lasts_a_limited_time(start, by_command):
    bot = await start() if by_command else await start(BOT_POLICY_MODE="off")
    assert (await bot.say("/policy off", "ann")).ending is Ending.REFUSED
    if by_command:
        await bot.say("/policy off")
    await bot.use(APPEND, ONLINE)
    assert not bot.channel.questions
    bot.clock.advance(minutes=61)
    await bot.use(APPEND)
    assert (ledger(bot), len(bot.channel.questions)) == (1, 1)


async def test_with_no_sandbox_each_command_asks_and_says_why(start):
    class Absent:
        async def mechanism(self):
            return None

        async def run(self, job):
            return JobResult(0, "ran")

    bot = await start(sandbox=Absent(), BOT_POLICY_MODE="off")
    bot.always_press(APPROVE)
    await bot.use(call("shell", command="ls"), call("shell", command="ls"))
    assert [("no sandbox" in q.text, len(q.buttons)) for q in bot.channel.questions] == [(True, 2)] * 2
    assert (await bot.use(call("shell", command="ls"), person="ann"))[0].failed


async def test_the_audit_log_holds_every_call_and_decision(bot):
    await bot.use(call("datetime"), call("nothing"), APPEND)
    lines = [(line.tool, line.result.split(":")[0]) for line in await bot.container.audit_log().latest(10)]
    assert lines == [
        ("datetime", "done"),
        ("nothing", "failed"),
        ("shell", "requested"),
        ("shell", "Deny by owner"),
        ("shell", "failed"),
    ]
