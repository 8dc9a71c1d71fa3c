import asyncio

import pytest

from golemcore.domain.errors import ContextOverflowError, ModelError
from golemcore.domain.model.entries import Answer
from golemcore.domain.model.llm import Completion, Usage
from golemcore.domain.model.messages import Ending
from golemcore.domain.windows import prompt_size
from golemcore.testing import call


def long_message(number):
    return f"Part {number}: " + f"sentence {number} goes on. " * 100


def summaries(bot):
    return [request for request in bot.model.requests if not request.prompt.tools]


async def test_old_turns_are_summarised_before_the_window_fills(start):
    bot = await start(BOT_AUTO_COMPACT_MAX_CONTEXT_TOKENS=6000, BOT_MEMORY_RECALL_CHARACTERS=0)
    bot.model.summariser = "Facts: THE-SUMMARY"
    await bot.say("Tidy the repository. Do not push to main.")
    for number in range(30):
        await bot.say(long_message(number))
    await bot.restart()
    await bot.say("And now?")
    assert max(prompt_size(request.prompt) for request in bot.model.turns) <= 24_000
    assert 2 <= len(summaries(bot)) <= 10
    assert bot.model.seen.count("THE-SUMMARY") == 1
    assert "- Do not push to main." in bot.model.seen
    assert long_message(29) in bot.model.seen


@pytest.mark.parametrize("stated", [4000, None])
async def test_an_overflow_teaches_the_real_window(bot, stated):
    refusals = []

    def small_model(request):
        if prompt_size(request.prompt) <= 16_000:
            return "noted"
        refusals.append(request)
        return ContextOverflowError("Too long.", stated)

    bot.model.script(small_model)
    bot.model.summariser = small_model
    for number in range(20):
        assert (await bot.say(long_message(number))).text == "noted"
        assert long_message(number) in bot.model.seen
    assert 1 <= len(refusals) <= 3


async def test_what_can_never_fit_says_so_and_the_chat_goes_on(start, tmp_path):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/models.json").write_text('{"openai/default": {"window": 4000}}')
    bot = await start()
    assert "That message does not fit" in (await bot.say("word " * 5000)).text
    assert (await bot.say("hi")).text == "ok"
    (bot.workspace / "prompts/SOUL.md").write_text("word " * 5000)
    assert "prompt files and tools alone do not fit" in (await bot.say("hi")).text


@pytest.mark.parametrize("failure", [ModelError("Down."), "", Completion(Answer("Facts: half"), cut_off=True)])
async def test_a_failed_summary_changes_nothing_and_backs_off(start, failure):
    bot = await start(BOT_AUTO_COMPACT_MAX_CONTEXT_TOKENS=3000)
    bot.model.summariser = failure
    for number in range(10):
        await bot.say(long_message(number))
    assert len(summaries(bot)) == 1
    assert (await bot.say("/compact 2")).ending is Ending.FAILED
    await bot.say("And now?")
    assert long_message(0) in bot.model.seen


async def test_a_summary_inside_a_turn_keeps_its_request_word_for_word(start):
    bot = await start(BOT_AUTO_COMPACT_MAX_CONTEXT_TOKENS=5000)
    bot.model.script(*(call("shell", command=f"seq {n} 1500") for n in range(8)), "done")
    assert (await bot.say("Count the beans in jar B, twice.")).text == "done"
    assert len(summaries(bot)) > 1
    assert "Count the beans in jar B, twice." in bot.model.seen


async def test_a_history_larger_than_the_summariser_goes_in_chunks(start, tmp_path):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/models.json").write_text('{"openai/fast": {"window": 2000}}')
    bot = await start()
    for number in range(8):
        await bot.say(long_message(number))
    assert "16 messages" in (await bot.say("/compact 0")).text
    read = "".join(request.prompt.messages[0].text for request in summaries(bot))
    assert len(summaries(bot)) > 3
    assert all(f"Part {number}:" in read for number in range(8))


async def test_an_inflated_count_does_not_compact_at_every_step(bot):
    bot.model.script(Completion(Answer("ok"), Usage(input_tokens=5_000_000)))
    for number in range(10):
        await bot.say(long_message(number))
    assert not summaries(bot)


async def fill_nearly(bot, summariser):
    """Talk until a summary is being prepared between turns."""
    bot.model.summariser = summariser
    for number in range(30):
        await bot.container.conversations().ask(bot.message(long_message(number)))
        await asyncio.sleep(0.02)
        if summaries(bot):
            return
    pytest.fail("no summary was begun")


@pytest.mark.parametrize(("meanwhile", "used"), [("hi", True), ("/new", False), ("/forget Part 0", False)])
async def test_a_summary_is_prepared_between_turns_and_dropped_if_it_was_overtaken(start, meanwhile, used):
    bot, release = await start(BOT_AUTO_COMPACT_MAX_CONTEXT_TOKENS=12_000), asyncio.Event()

    async def slow(request):
        await release.wait()
        bot.model.summariser = "Facts: a later summary"
        return "Facts: THE-SUMMARY"

    await fill_nearly(bot, slow)
    await asyncio.wait_for(bot.container.conversations().ask(bot.message(meanwhile)), 20)
    release.set()
    await bot.container.compaction().idle()
    await bot.say("And now?")
    assert ("THE-SUMMARY" in bot.model.seen) == used
    assert "being worked on" not in bot.model.seen


async def test_the_person_hears_once_that_a_summary_failed(start):
    bot = await start(BOT_AUTO_COMPACT_MAX_CONTEXT_TOKENS=3000)
    bot.model.summariser = ModelError("Down.")
    answers = [(await bot.say(long_message(number))).text for number in range(8)]
    assert sum("could not be summarised" in answer for answer in answers) == 1


async def test_a_pasted_manual_does_not_push_out_a_rule_and_its_lifting_is_kept_too(bot):
    manual = " ".join(f"Do not touch valve {number}." for number in range(45))
    for text in ("Do not push to main.", manual, "Never mind. OK, you can push to main now."):
        await bot.say(text)
    await bot.say("/compact 0")
    await bot.say("Go.")
    pinned = bot.model.turns[-1].prompt.messages[0].text
    assert pinned.index("Do not push to main.") < pinned.index("you can push to main now")
    assert "Never mind" not in pinned
