import itertools
import random
from datetime import UTC, datetime

import pytest

from golemcore.domain.model.entries import Answer, Note, Recorded, Said, ToolCall, ToolResult, TurnEnded
from golemcore.domain.model.llm import ModelInfo, Prompt, UserMessage
from golemcore.domain.model.messages import Ending
from golemcore.domain.model.transcript import Transcript
from golemcore.domain.view import messages_of
from golemcore.domain.windows import Windows, prompt_size
from golemcore.testing import call

LISTING = call("filesystem", operation="list_directory")


def write(path, content="x"):
    return call("filesystem", operation="write_file", path=path, content=content)


async def test_bad_calls_get_errors_that_say_what_to_do(bot):
    unknown, wrong, extra = await bot.use(call("teleport"), call("shell", timeout="soon"), call("datetime", zone="x"))
    assert "no tool named 'teleport'" in unknown.text
    assert "command: Field required" in wrong.text
    assert "timezone" in extra.text
    assert bot.channel.sent[-1].text == "done"


async def test_a_cut_off_call_is_never_run(bot):
    (result,) = await bot.use(ToolCall("", "filesystem", write("half").arguments, flaw="Use smaller pieces."))
    assert "smaller pieces" in result.text
    assert not list(bot.home.rglob("half"))


async def test_output_is_capped_with_its_start_and_end(bot):
    (result,) = await bot.use(call("shell", command="seq 100000"))
    assert len(result.text) < 17_000
    assert result.text.startswith("1\n2\n")
    assert "\n100000" in result.text


@pytest.mark.parametrize("moves", [[LISTING], [LISTING, call("datetime")]])
async def test_a_model_that_repeats_itself_is_warned_once_and_then_stopped(bot, moves):
    cycle = itertools.cycle(moves)
    bot.model.script(lambda request: next(cycle))
    outcome = await bot.say("look around")
    assert outcome.ending is Ending.HALTED
    assert "filesystem ×" in outcome.text
    assert len(bot.model.turns) <= 5 * len(moves)
    assert 1 <= bot.model.seen.count("keeps giving the same result") <= len(moves)


async def test_the_same_check_between_different_edits_is_progress(bot):
    await bot.use(*(step for n in range(6) for step in (write("a.txt", str(n)), LISTING)))
    assert bot.channel.sent[-1].text == "done"


async def test_a_tool_that_keeps_failing_is_withdrawn_for_the_turn(bot):
    reads = [call("filesystem", operation="read_file", path=f"missing-{n}") for n in range(5)]
    *_, last = await bot.use(*reads, write("late"))
    assert "withdrawn" in last.text
    assert bot.model.turns[-1].prompt.tools == bot.model.turns[0].prompt.tools
    assert not (await bot.use(write("late")))[0].failed


async def test_steps_are_capped(start):
    bot = await start(BOT_AGENT_MAX_ITERATIONS=3)
    bot.model.script(lambda request: call("datetime", days=len(request.prompt.messages)))
    assert "BOT_AGENT_MAX_ITERATIONS" in (await bot.say("count")).text
    assert len(bot.model.turns) == 3


async def test_time_is_capped(start):
    bot = await start(BOT_AGENT_MAX_SECONDS=1e-9)
    assert "BOT_AGENT_MAX_SECONDS" in (await bot.say("count")).text


async def test_code_work_moves_up_for_the_rest_of_the_turn_alone(bot):
    await bot.use(write("notes.txt"), write("app.py"), call("datetime"))
    await bot.say("thanks")
    assert [r.model.name.removeprefix("openai/") for r in bot.model.turns] == ["default"] * 2 + ["coding"] * 2 + [
        "default"
    ]


def _damaged_journal(dice):
    ids = (f"call{n}" for n in itertools.count())
    entries = []
    for _ in range(dice.randrange(1, 8)):
        entries += [Said("s" * dice.randrange(1, 400)), Note("time")]
        for _ in range(dice.randrange(4)):
            calls = tuple(ToolCall(next(ids), "tool", {}) for _ in range(dice.randrange(1, 4)))
            entries += [Answer("", calls), *(ToolResult(c.id, "r" * dice.randrange(2000)) for c in calls)]
        entries += [Answer("a" * 200), TurnEnded(dice.choice(list(Ending)))]
    kept = [entry for entry in entries if dice.random() > 0.2]
    return Transcript(Recorded(n, 1, datetime.now(UTC), entry) for n, entry in enumerate(kept, 1))


def _assert_paired(messages):
    waiting = []
    for message in messages:
        if isinstance(message, ToolResult):
            assert message.call_id == waiting.pop(0)
        else:
            assert not waiting
            waiting = [c.id for c in message.calls] if isinstance(message, Answer) else []
    assert not waiting


def test_calls_and_results_stay_paired_whatever_is_lost_or_trimmed():
    dice, windows, model = random.Random(7), Windows(), ModelInfo("any/model", window=1000)
    for _ in range(500):
        transcript = _damaged_journal(dice)
        messages = messages_of(transcript)
        _assert_paired(messages)
        called = {c.id for answer in transcript.all(Answer) for c in answer.calls}
        assert all(result in messages for result in transcript.all(ToolResult) if result.call_id in called)

        request = UserMessage("the request")
        fitted = windows.fit(Prompt("system", (*messages, request)), model)
        _assert_paired(fitted.messages)
        assert prompt_size(fitted) <= windows.room(model)
        assert fitted.messages[-1] == request
