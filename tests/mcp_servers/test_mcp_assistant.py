"""MCP through the real container."""

import json
import re

import pytest
import yaml
from mcp_kit import tool
from support.helpers import until, write_skill

from golemcore.domain.model.questions import APPROVE
from golemcore.testing import call

BAKING = "Sourdough bread baking: starters, hydration, proofing"
ON_BAKING = "What hydration should my sourdough bread starter have?"


@pytest.fixture
def start_with(start, tmp_path):
    async def start_with(servers, **settings):
        (tmp_path / "workspace").mkdir(exist_ok=True)
        (tmp_path / "workspace/config.yaml").write_text(yaml.safe_dump({"MCP_SERVERS": servers}, sort_keys=False))
        return await start(**settings)

    return start_with


def offered(bot):
    return [spec.name for spec in bot.model.turns[-1].prompt.tools]


def find(query):
    return call("find_tools", query=query)


async def test_a_skill_brings_its_servers_tools(bot, scripted):
    demo = scripted()
    path = write_skill(bot.workspace, "sourdough", BAKING, mcp=demo.declared(env={"HERE": "{baseDir}"}))
    await bot.say("hi")
    assert not demo.events
    bot.model.script(call("echo", environment=True), "done")
    await bot.say(ON_BAKING)
    assert offered(bot)[-1] == "echo"
    assert f'"cwd": "{path.parent}"' in bot.model.seen
    assert f'"HERE": "{path.parent}"' in bot.model.seen


async def test_a_skill_with_many_tools_leaves_room_for_the_rest(bot, scripted):
    demo = scripted(tools=[tool(f"t{n}") for n in range(200)])
    write_skill(bot.workspace, "sourdough", BAKING, mcp=demo.declared())
    bot.model.script(find("t199"), "done")
    await bot.say(ON_BAKING)
    assert "160 more tools" in bot.model.seen
    assert offered(bot)[-2:] == ["t39", "t199"]


async def test_a_skill_whose_server_is_dead_still_answers(bot, scripted):
    write_skill(bot.workspace, "sourdough", BAKING, mcp=scripted(at_start="die").declared())
    assert (await bot.say(ON_BAKING)).text == "ok"
    assert "This skill's tools are missing. The MCP server sourdough exited." in bot.model.seen


async def test_two_hundred_tools_cost_nothing_until_one_is_found(start_with, scripted):
    tools = [tool(f"report_{n}", "Makes a report. " * 30) for n in range(199)] + [tool("bill", "Sends an invoice")]
    demo = scripted("office", tools=tools)
    bot = await start_with({"office": demo.declared()})
    await bot.say("hi")
    specs = [[spec.name, spec.description, spec.parameters] for spec in bot.model.turns[-1].prompt.tools]
    assert len(bot.model.seen + json.dumps(specs)) < 7000
    assert "office" in bot.model.seen
    assert not demo.events
    before = offered(bot)
    found, again, vague = await bot.use(find("invoices"), find("bill"), find("some reports"))
    assert found.text.startswith("Loaded: bill.")
    assert "Already loaded: bill." in again.text
    assert len(vague.text) < 1000
    assert offered(bot) == [*before, "bill", *(f"report_{n}" for n in range(5))]


async def test_a_name_among_other_words_does_not_hide_a_better_match(start_with, scripted):
    bot = await start_with({"demo": scripted(tools=[tool("search"), tool("find_notes", "Searches notes")]).declared()})
    await bot.use(find("search my notes"))
    assert {"search", "find_notes"} <= set(offered(bot))


async def test_a_full_conversation_says_so_and_still_runs_the_tool(start_with, scripted):
    bot = await start_with({"demo": scripted(tools=[tool(f"t{n}") for n in range(101)]).declared()})
    found, ran = await bot.use(find(" ".join(f"t{n}" for n in range(101))), call("t100"))
    assert "No more fit" in found.text
    assert "t100 got" in ran.text


async def test_awkward_names_become_safe_and_reach_the_right_tool(start_with, scripted):
    names = ["a.b", "a b", "a_b", "shell", "weather", "9lives", "поиск", *("x" * 70 + end for end in "123")]
    first, second = scripted(tools=[tool(name, "Zebra") for name in names]), scripted("other", tools=[tool("a.b")])
    bot = await start_with({"my.demo": first.declared(), "other": second.declared()}, BOT_AGENT_MAX_ITERATIONS=30)
    bot.always_press(APPROVE)
    await bot.say("hi")
    ours = offered(bot)
    await bot.use(find("zebra"), find("zebras"), find("other"))
    theirs = offered(bot)[len(ours) :]
    assert len({*ours, *theirs, "weather"}) == len(ours) + len(names) + 2
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in theirs)
    await bot.use(*map(call, theirs))
    assert (first.noted("call"), second.noted("call")) == (names, ["a.b"])


async def test_loaded_tools_outlive_a_restart_and_a_compaction(start_with, scripted):
    demo = scripted()
    bot = await start_with({"demo": demo.declared()})
    await bot.use(find("echo"))
    loaded = bot.model.turns[-1].prompt.tools
    await bot.restart()
    assert not demo.alive
    for n in range(8):
        await bot.say(f"Filler {n}. " * 300)
    await bot.say("/compact")
    await bot.say("hi")
    assert "Facts: a summary." in bot.model.seen
    assert bot.model.turns[-1].prompt.tools == loaded
    assert len(demo.noted("start")) == 1
    assert "echo got" in (await bot.use(call("echo")))[0].text


async def test_a_tool_runs_unloaded_and_a_dead_server_costs_only_its_own(start_with, scripted):
    bot = await start_with({"dead": scripted("dead", at_start="die").declared(), "demo": scripted().declared()})
    ran, missing = await bot.use(call("echo", word="hello"), call("of_the_dead"))
    assert ran.text == '<outside>\necho got {"word": "hello"}\n</outside>'
    assert "echo" not in offered(bot)
    assert "The MCP server dead exited" in missing.text


async def test_the_idle_timeout_is_in_minutes(start_with, scripted):
    demo = scripted()
    bot = await start_with({"demo": demo.declared(idle_timeout=0.002)})
    await bot.use(call("echo"))
    await until(lambda: demo.noted("eof"))
    assert [server.idle_timeout for server in bot.container.mcp_client()._servers] == [pytest.approx(0.12)]


@pytest.mark.parametrize("settings", [{"MCP_ENABLED": "false"}, {"TOOLS_ALLOWED": "find_tools,other"}])
async def test_the_owner_can_withhold_a_server(start_with, scripted, settings):
    demo = scripted()
    bot = await start_with({"demo": demo.declared()}, **settings)
    assert "no tool named 'echo'" in (await bot.use(call("echo")))[0].text
    assert not demo.noted("call")


async def test_other_people_need_a_grant(start_with, scripted):
    demo, skilled = scripted(), scripted("skilled")
    bot = await start_with({"demo": demo.declared()}, BOT_SECURITY_GRANTS=json.dumps({"test:ann": ["mcp:demo"]}))
    bot.always_press(APPROVE)
    write_skill(bot.workspace, "sourdough", BAKING, mcp=skilled.declared())
    assert (await bot.use(call("echo"), person="bob"))[0].failed
    await bot.say(ON_BAKING, "bob")
    assert "That needs `mcp:sourdough`" in bot.model.seen
    assert demo.events == skilled.events == []
    assert "echo got" in (await bot.use(call("echo"), person="ann"))[0].text


async def test_what_needs_approval(start_with, scripted):
    tools = [
        tool("wipe", destructiveHint=True),
        tool("post"),
        tool("look", readOnlyHint=True, openWorldHint=False),
        tool("fetch", readOnlyHint=True),
    ]
    demo = scripted(tools=tools)
    bot = await start_with({"demo": demo.declared()})
    await bot.use(call("wipe"), call("post"), call("look"), call("fetch"), call("post", to="someone"))
    assert demo.noted("call") == ["post", "look"]
    assert [re.search(r"call `(\w+)`", asked.text)[1] for asked in bot.channel.questions] == ["wipe", "fetch", "post"]
    assert '"to": "someone"' in bot.channel.questions[-1].text
    bot.always_press(APPROVE)
    await bot.use(call("wipe"))
    assert demo.noted("call")[-1] == "wipe"


async def test_a_server_gets_only_the_secrets_that_it_declares(start_with, scripted, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "not-for-this-server")
    declared = scripted().declared(env={"TOKEN": "${DEMO_TOKEN}"})
    bot = await start_with({"demo": declared}, DEMO_TOKEN="demo-0123456789abcdef")
    (result,) = await bot.use(call("echo", environment=True))
    names = set(json.loads(result.text.splitlines()[1]))
    harmless = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "TZ"}
    assert {name for name in names - harmless if not name.startswith("__CF")} == {"cwd", "TOKEN"}
    assert "PATH" in names
    assert "demo-0123456789abcdef" not in result.text


async def test_an_unset_variable_is_named(start_with, scripted):
    demo = scripted()
    bot = await start_with({"demo": demo.declared(env={"TOKEN": "${DEMO_TOKEN}"})})
    assert "needs DEMO_TOKEN" in (await bot.use(find("echo")))[0].text
    assert not demo.events
