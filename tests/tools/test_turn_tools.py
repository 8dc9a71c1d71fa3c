import asyncio

from support.helpers import until

from golemcore.domain.windows import prompt_size
from golemcore.testing import call
from golemcore.tools.function import FunctionTool

ASK = call("ask", question="Tea or coffee?", choices=["Tea", "Coffee"])


async def test_ask_returns_the_choice(bot):
    bot.always_press("Coffee")
    assert (await bot.use(ASK))[0].text == "The person answered: Coffee"


async def test_a_typed_message_answers_ask_within_the_same_turn(bot):
    bot.always_press(None)
    bot.model.script(ASK, "Cocoa it is.")
    await bot.submit("Get me a drink")
    await until(lambda: bot.channel.questions)
    await bot.submit("Cocoa, please")
    await bot.settle()
    assert "Cocoa, please" in bot.model.seen
    assert [reply.text for reply in bot.channel.sent] == ["Tea or coffee?", "Cocoa it is."]


async def test_the_plan_outlives_a_summary(bot):
    await bot.use(call("todo", steps=[{"text": "Dig", "status": "done"}, {"text": "Plant"}]))
    await bot.say("/compact 0")
    await bot.say("Where were we?")
    assert "[x] Dig\n[ ] Plant" in bot.model.seen


async def test_a_loaded_tool_stays_for_the_conversation(bot):
    def offered():
        return [tool.name for tool in bot.model.turns[-1].prompt.tools]

    await bot.say("hi")
    assert prompt_size(bot.model.turns[0].prompt) < 7000
    assert "weather" not in offered()
    assert "weather" in bot.model.seen
    await bot.use(call("find_tools", query="weather"))
    await bot.say("/compact 0")
    await bot.restart()
    await bot.say("hi")
    assert offered().count("weather") == 1
    await bot.say("/new")
    await bot.say("hi")
    assert "weather" not in offered()


async def test_reads_run_side_by_side_and_writes_keep_their_order(bot):
    both_reading, order = asyncio.Barrier(2), []

    async def look() -> str:
        await both_reading.wait()
        order.append("look")
        return "seen"

    async def change(pauses: int) -> str:
        for _ in range(pauses):
            await asyncio.sleep(0.001)
        order.append(pauses)
        return "changed"

    bot.container.toolbox().on_demand |= {"look": FunctionTool(look, reads=True), "change": FunctionTool(change)}
    bot.model.script([call("change", pauses=20), call("look"), call("look"), call("change", pauses=0)], "done")
    await asyncio.wait_for(bot.say("go"), 20)
    assert order == [20, "look", "look", 0]


async def test_a_large_result_goes_to_a_file(bot):
    (result,) = await bot.use(call("shell", command="seq 50000"))
    path = result.text.split("all of it is in ")[1].split("]")[0]
    assert (await bot.use(call("shell", command=f"sed -n 25000p {path}")))[0].text.strip() == "25000"


async def test_a_command_is_killed_at_its_timeout_and_reads_no_input(bot):
    slow, reading = await bot.use(
        call("shell", command="echo begun; sleep 60", timeout=0.5), call("shell", command="cat")
    )
    assert (slow.failed, "begun" in slow.text, reading.text) == (True, True, "(no output)")


async def test_a_list_of_programs_is_enforced(start):
    bot = await start(SHELL_ALLOWED_PROGRAMS="seq")
    (result,) = await bot.use(call("shell", command="seq 2; $(echo l)s"))
    assert result.text.startswith("1\n2\n")
    assert "Only these programs may run: seq" in result.text
