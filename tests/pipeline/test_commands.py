import pytest
from support.helpers import never_answers, until

from golemcore.domain.model.entries import Answer
from golemcore.domain.model.llm import Completion, Usage
from golemcore.domain.model.messages import Ending


async def test_every_listed_command_answers_without_the_model(bot):
    names = [line.split()[1].rstrip(":") for line in (await bot.say("/help")).text.splitlines()]
    promised = "/help /skills /tools /status /new /reset /compact /settings /model /tokens /whoami /debug /stop"
    assert set(promised.split()) <= set(names)
    for name in promised.split():
        outcome = await bot.say(f"{name.upper()}@golem_bot")
        assert outcome.ending is Ending.ANSWERED
        assert outcome.text
    assert not bot.model.requests


async def test_a_slip_gets_a_suggestion_and_a_path_is_a_message(bot):
    assert "/status" in (await bot.say("/staus")).text
    for text in ("/etc/hosts", "/tmp is full, why?"):
        await bot.say(text)
        assert text in bot.model.seen


async def test_new_keeps_the_chats_model_and_reset_does_not(bot):
    await bot.say("/model smart")
    for command, model in (("/new", "openai/smart"), ("/reset", "openai/default")):
        await bot.say("hi")
        await bot.say(command)
        await bot.say("hello")
        assert len(bot.model.turns[-1].prompt.messages) == 1
        assert bot.model.turns[-1].model.name == model


async def test_only_the_owner_names_any_model(bot):
    assert (await bot.say("/model openai/costly", "ann")).ending is Ending.REFUSED
    await bot.say("/model openai/costly")
    await bot.say("hi")
    assert bot.model.turns[-1].model.name == "openai/costly"


async def test_settings_follow_a_person_into_every_chat(bot):
    await bot.say("/settings timezone Asia/Tokyo")
    await bot.say("/settings language Portuguese")
    await bot.restart()
    await bot.say("hi", chat="elsewhere")
    assert "18:30 JST" in bot.model.seen
    assert "Answer in Portuguese" in bot.model.seen


@pytest.mark.parametrize("text", ["/settings timezone Mars", "/settings x", "/compact many", "/model x", "/debug x"])
async def test_a_bad_argument_is_refused(bot, text):
    assert (await bot.say(text)).ending is Ending.REFUSED


async def test_tokens_prices_cached_input_and_shows_each_person_their_own(start, tmp_path):
    (tmp_path / "workspace").mkdir()
    prices = '{"openai/default": {"input_price": 2, "output_price": 10, "cache_read_price": 0.2}}'
    (tmp_path / "workspace/models.json").write_text(prices)
    bot = await start()
    bot.model.script(Completion(Answer("ok"), Usage(100_000, 1000, cache_read_tokens=50_000)))
    await bot.say("hi")
    assert "100,000 tokens in (50,000 cached), 1,000 out, $0.1200" in (await bot.say("/tokens")).text
    assert "Today: 0 calls" in (await bot.say("/tokens", "ann")).text


async def test_debug_shows_the_turn_without_entering_the_history(bot):
    await bot.say("/debug")
    assert "LlmExecution:" in (await bot.say("hi")).text
    await bot.say("again")
    assert "LlmExecution:" not in bot.model.seen


async def test_stop_passes_the_queue_and_the_model_is_told(bot):
    bot.model.script(never_answers, "ok")
    await bot.submit("a long job")
    await until(lambda: bot.model.turns)
    await bot.say("/stop")
    await bot.say("next")
    assert [reply.text for reply in bot.channel.sent] == ["Stopped.", "ok"]
    assert "stopped that" in bot.model.seen


async def test_a_button_passes_the_queue(bot):
    await bot.say("/model")
    bot.model.script(never_answers)
    await bot.submit("a long job")
    await until(lambda: bot.model.turns)
    await bot.press(bot.channel.sent[0], "smart")
    assert await until(lambda: "uses: smart" in bot.channel.sent[-1].text)
