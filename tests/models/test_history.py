"""Calls, their ids and reasoning, as they return to the model that made them and go to others."""

from golemcore.domain.model.messages import Ending
from models.kit import NOW, PROVIDERS, TWO_CALLS, each, wire
from models.standins.base import Reply

SIGNERS = ("anthropic", "gemini", "openai", "openrouter")


def replayed(server):
    return {signature for signature in server.signed if signature in wire(server)}


async def test_one_chat_passes_through_every_provider_and_back(connect):
    names = [name for name in PROVIDERS if name != "compatible"]
    bot, *started = await connect(*names)
    servers = dict(zip(names, started, strict=True))

    for lap in (1, 2):
        for name, server in servers.items():
            earlier = set(server.signed)
            server.script(Reply(TWO_CALLS.text, TWO_CALLS.calls, thought=f"Private to {name}."), f"{name} {lap}")
            await bot.say(f"/model {PROVIDERS[name].model}")

            assert (await bot.say("Look around")).text == f"{name} {lap}"
            assert server.refused == []
            assert earlier <= replayed(server)
            for other in servers.keys() - {name}:
                assert f"Private to {other}" not in wire(server)
                assert not any(signature in wire(server) for signature in servers[other].signed)
        await bot.restart()
    assert wire(server).count("(empty)") == 2 * len(names)


@each(*SIGNERS)
async def test_signed_reasoning_is_replayed_after_a_restart(connect, name):
    bot, server = await connect(name)
    server.script(TWO_CALLS, "Done.")
    await bot.say("Look around")
    signed = set(server.signed)
    await bot.restart()
    await bot.say("Thanks")

    assert signed and replayed(server) == signed
    assert server.refused == []


async def test_thinking_that_follows_text_returns_to_its_place(connect):
    bot, server = await connect("anthropic")
    server.thinks_twice = True
    server.script(TWO_CALLS, "Done.")
    await bot.say("Look around")

    kinds = [block["type"] for block in server.last["messages"][1]["content"]]
    assert kinds == ["thinking", "redacted_thinking", "text", "thinking", "tool_use", "tool_use"]
    assert server.refused == []


async def test_openai_is_told_which_of_its_messages_were_final(connect):
    bot, server = await connect("openai")
    server.script(TWO_CALLS, "Done.")
    await bot.say("Look around")
    await bot.say("Thanks")

    phases = [item.get("phase") for item in server.last["input"] if item.get("role") == "assistant"]
    assert phases == ["commentary", "final_answer"]


@each(*SIGNERS)
async def test_a_refused_signature_costs_one_retry_without_it(connect, name):
    bot, server = await connect(name)
    server.script(TWO_CALLS, "Done.", "Welcome.")
    await bot.say("Look around")
    stale = set(server.signed)
    server.signed.clear()

    assert (await bot.say("Thanks")).text == "Welcome."
    assert len(server.refused) == 1
    assert not any(signature in wire(server) for signature in stale)

    fresh = set(server.signed)
    await bot.say("One more thing")
    # LiteLLM retries for Gemini by itself, so we never hear which signatures to leave out.
    if name != "gemini":
        assert len(server.refused) == 1
        assert fresh and replayed(server) == fresh


async def test_signed_thinking_is_dropped_after_a_compaction(connect):
    bot, server = await connect("anthropic")
    server.script("First.", NOW, "Second.", "Facts: two questions.", "Third.")
    await bot.say("One")
    await bot.say("Two")
    await bot.say("/compact 4")

    assert (await bot.say("Three")).text == "Third."
    assert "Facts: two questions." in wire(server) and "Second." in wire(server)
    assert "thinking" not in wire(server)
    assert server.refused == []


@each("deepseek", "moonshot")
async def test_reasoning_content_returns_with_its_call(connect, name):
    bot, server = await connect(name)
    server.script(Reply(calls=NOW.calls, thought="I need the time."), "Half past nine.")
    await bot.say("When?")

    assert server.last["messages"][-2]["reasoning_content"] == "I need the time."


async def test_an_id_that_kimi_uses_again_is_replaced(connect):
    bot, server = await connect("moonshot")
    server.script(NOW, "Now.", NOW, "Later.")
    await bot.say("When?")

    assert (await bot.say("And now?")).text == "Later."
    first, second = (message["tool_call_id"] for message in server.last["messages"] if message["role"] == "tool")
    assert first == "functions.datetime:0" != second


@each("mistral", "anthropic", "gemini")
async def test_a_chat_goes_on_after_a_turn_that_ended_on_a_tool_result(connect, name):
    bot, server = await connect(name, BOT_AGENT_MAX_ITERATIONS=1)
    server.script(NOW, "Here again.")

    assert (await bot.say("When?")).ending is Ending.HALTED
    assert (await bot.say("Hello?")).text == "Here again."


@each("compatible", "anthropic", "openai", "mistral")
async def test_a_call_that_was_cut_off_never_runs(connect, name):
    bot, server = await connect(name)
    half = '{"operation": "write_file", "path": "a.txt", "content": "The first ha'
    unadmitted = Reply(calls=(("filesystem", half),))
    closed_by_the_server = Reply(calls=(("filesystem", half + '"}'),), cut_off=True)
    before_any_argument = Reply(calls=(("filesystem", ""),), cut_off=True)

    for count, reply in enumerate((unadmitted, closed_by_the_server, before_any_argument), 1):
        server.script(reply, "I will use smaller pieces.")
        assert (await bot.say("Write it")).text == "I will use smaller pieces."
        assert wire(server).count("was not run") == count
    assert list(bot.home.rglob("a.txt")) == []
