import asyncio
from dataclasses import replace

import pytest
from support.helpers import never_answers, until

from golemcore.auto.runs import TERMINAL
from golemcore.domain.errors import ModelKeyError
from golemcore.domain.model.entries import Answer, ToolResult
from golemcore.domain.model.events import Finished
from golemcore.domain.model.llm import Completion, Usage
from golemcore.domain.model.messages import Ending
from golemcore.testing import call

MONOLOGUE = "inner monologue"


def goal(operation, **arguments):
    return call("goal_management", operation=operation, **arguments)


def plan(*tasks):
    return goal("plan_tasks", tasks=[{"title": task} if isinstance(task, str) else task for task in tasks])


def status(value, result="", **more):
    return goal("update_task_status", status=value, result=result, **more)


async def run(bot, *steps, minutes=15):
    """Let the next run make these calls, and return their results."""
    bot.model.script(*steps, MONOLOGUE)
    await bot.work(minutes=minutes)
    return [message.text for message in bot.model.turns[-1].prompt.messages if isinstance(message, ToolResult)]


async def begin(bot, text="Survey heat pumps", person="owner"):
    await bot.say("/auto on", person)
    return (await bot.say(f"/goal {text}", person)).text.split("`")[1]


def heard(bot):
    return "\n".join(reply.text for reply in bot.channel.sent)


async def test_a_goal_goes_through_a_failing_check_a_fix_an_approval_and_a_restart_to_its_end(bot):
    await begin(bot, "Make answer.sh print 42")
    await run(bot, plan({"title": "Write it", "check": 'test "$(sh answer.sh)" = 42'}, "Describe it"))
    write = call("filesystem", operation="write_file", path="answer.sh", content="echo 41")
    assert "not complete" in (await run(bot, write, status("completed")))[-1]

    bot.always_press(None)
    bot.model.script(
        call("shell", command="sed -i s/41/42/ answer.sh", write=True), status("COMPLETED", "Fixed."), MONOLOGUE
    )
    bot.clock.advance(minutes=15)
    await bot.container.scheduler().tick()
    (question,) = await until(lambda: bot.channel.questions)
    assert (question.conversation.key, "goal g" in question.text) == ("test:owner", True)
    await bot.restart()
    bot.clock.advance(hours=20)
    await bot.press(question, "Approve")
    await bot.settle()
    await bot.work()
    assert "failed" in bot.model.turns[-1].prompt.messages[0].text

    await run(bot, status("COMPLETED", "It prints 42."))
    await run(bot, goal("complete_goal", result="All is well."))
    tasks = (await bot.say("/tasks")).text
    for fact in (
        "completed, 2 of 2",
        "Write it (done, verified",
        "Describe it (done as reported, not verified",
        "Changed after",
    ):
        assert fact in tasks
    assert (heard(bot).count("All is well."), MONOLOGUE in heard(bot)) == (1, False)
    assert "Describe it" in (await bot.say("/diary")).text
    assert (bot.home / "sandbox/owner/answer.sh").read_text() == "echo 42"

    calls = len(bot.model.requests)
    for _ in range(7):
        await bot.work(days=1)
    assert len(bot.model.requests) == calls


async def test_nothing_runs_until_auto_is_on_nor_before_the_interval(bot):
    await bot.say("/goal Survey heat pumps")
    await bot.work(days=1)
    assert not bot.model.requests
    await bot.say("/auto on")
    await run(bot, plan("One", "Two"), minutes=0)
    await bot.work(minutes=14)
    await bot.say("/auto off")
    await bot.work(days=1)
    assert len(bot.model.turns) == 2


async def test_a_run_starts_small_and_its_news_joins_the_chat(bot):
    await bot.say("Something said in the chat.")
    await begin(bot)
    await run(bot, plan("Collect sources"), call("notify", text="Prices have dropped."))
    (message, *_) = bot.model.turns[-1].prompt.messages
    assert message.text.startswith("[AUTO]")
    assert "Something said" not in bot.model.seen
    await bot.say("Tell me more.")
    assert "Prices have dropped." in bot.model.seen


async def test_asking_makes_a_goal_and_a_run_cannot(bot):
    assert "/auto on" in (await bot.use(goal("create_goal", title="Learn Greek")))[0].text
    await bot.say("/auto on")
    results = await run(bot, goal("create_goal", title="More"), call("schedule"), call("skill_management"))
    assert all(result.startswith("Error") for result in results)
    assert len(await bot.container.goals().store.all()) == 1


@pytest.mark.parametrize(
    "weakening", [plan({"title": "Pass", "check": "true"}), plan("Pass"), status("SKIPPED"), goal("complete_goal")]
)
async def test_a_failing_check_cannot_be_quietly_weakened(bot, weakening):
    await begin(bot)
    await run(bot, plan({"title": "Pass", "check": "false"}))
    assert (await run(bot, status("COMPLETED"), weakening))[-1].startswith("Error")
    (stored,) = await bot.container.goals().store.all()
    assert ([task.check for task in stored.tasks], stored.is_open) == (["false"], True)


async def test_a_goal_is_not_complete_while_a_check_fails_even_if_its_task_was_given_up(bot):
    await begin(bot)
    await run(bot, plan("Easy", {"title": "Pass", "check": "false"}))
    await run(bot, status("COMPLETED"))
    await run(bot, status("FAILED", "Too hard."))
    assert "not complete" in (await run(bot, goal("complete_goal")))[0]
    await run(bot, goal("give_up", result="No way round it."))
    assert ": failed" in (await bot.say("/goals")).text


async def test_waiting_and_blocked_are_distinct_and_each_has_a_wake_up(bot):
    name = await begin(bot)
    await run(bot, plan("Order it"))
    await run(bot, status("waiting", minutes=120))
    assert ": waiting" in (await bot.say("/goals")).text
    calls = len(bot.model.requests)
    await bot.work(minutes=119)
    assert len(bot.model.requests) == calls
    await run(bot, status("BLOCKED", "Which colour?"), minutes=1)
    assert "Which colour?" in heard(bot)
    assert ": blocked" in (await bot.say("/goals")).text
    await run(bot, status("BLOCKED", "Still: which colour?"), minutes=24 * 60)
    await bot.say(f"/goals resume {name} Green")
    await run(bot, status("COMPLETED"), minutes=0)
    assert "The person says: Green" in bot.model.seen


@pytest.mark.parametrize(
    ("step", "cause"), [("Still thinking.", "no progress"), (ModelKeyError("Wrong key."), "Wrong key.")]
)
async def test_a_goal_pauses_with_one_report_when_progress_stops(bot, step, cause):
    name = await begin(bot)
    bot.model.script(step)
    for _ in range(6):
        await bot.work(minutes=15)
    assert (len(bot.model.turns), heard(bot).count("Paused."), cause in heard(bot)) == (3, 1, True)
    await bot.say(f"/goals resume {name}")
    await bot.work()
    assert len(bot.model.turns) == 4


@pytest.mark.parametrize(
    ("budget", "calls"), [({"BOT_AUTO_BUDGET_RUNS": 1}, 20), ({"BOT_AUTO_BUDGET_TOKENS": 250_000}, 3)]
)
async def test_a_spent_budget_pauses_it_even_within_a_run(start, budget, calls):
    bot = await start(**budget, BOT_BUDGET_TURN_TOKENS=10**9)
    await begin(bot)

    def costly(request):
        step = replace(call("datetime", days=len(request.prompt.messages)), id=f"call{len(request.prompt.messages)}")
        return Completion(Answer("", (step,)), Usage(100_000))

    bot.model.script(costly)
    for _ in range(3):
        await bot.work(minutes=15)
    assert (len(bot.model.turns), heard(bot).count("budget is spent")) == (calls, 1)


async def test_goals_take_turns_and_neither_a_person_nor_a_parked_goal_holds_up_another(bot):
    first, _ = await begin(bot, "First goal"), await begin(bot, "Second goal")
    bot.model.script(never_answers, "ok")
    for _ in range(2):
        await bot.container.scheduler().tick()
        await until(lambda: bot.model.turns)
    assert (await bot.say("hi")).text == "ok"
    assert len(bot.model.turns) == 2

    bot.always_press(None)
    bot.model.script(call("shell", command="touch x", write=True), plan("One"), MONOLOGUE)
    await bot.say(f"/goals cancel {first}")
    await begin(bot, "Third goal")
    async with asyncio.timeout(20):
        while "1. One" not in heard(bot):
            await bot.container.scheduler().tick()
            await asyncio.sleep(0.01)
    assert (len(bot.channel.questions), "Third goal\n\nThe plan" in heard(bot)) == (1, True)


async def test_a_right_given_in_advance_spares_the_question_and_silence_means_no(bot):
    name = await begin(bot)
    await bot.say(f"/goals allow {name} write")
    await run(bot, call("shell", command="touch made", write=True))
    assert ((bot.home / "sandbox/owner/made").exists(), bot.channel.questions) == (True, [])

    bot.always_press(None)
    bot.model.script(call("shell", command="true", network=True), MONOLOGUE)
    bot.clock.advance(minutes=15)
    await bot.container.scheduler().tick()
    await until(lambda: bot.channel.questions)
    bot.clock.advance(hours=24)
    await bot.settle()
    assert "Nobody approved" in bot.model.seen


async def test_outside_content_taints_every_later_run_of_the_goal(bot):
    name = await begin(bot)
    await bot.say(f"/goals allow {name} network")
    online = call("shell", command="true", network=True)
    await run(bot, online, plan("One"))
    assert not bot.channel.questions
    assert "denied" in (await run(bot, online))[0]


async def test_a_changed_goal_is_planned_afresh(bot):
    name = await begin(bot)
    await run(bot, plan("One", "Two"))
    await bot.say(f"/goal change {name} Survey boilers")
    await run(bot, minutes=0)
    assert ("Survey boilers" in bot.model.seen, "Plan the goal now" in bot.model.seen) == (True, True)


async def test_bad_input_stores_nothing_and_goals_are_private(bot):
    for number in range(3):
        name = await begin(bot, f"cancel subscription {number}")
    for text in (
        "/goal One too many",
        "/goal",
        "/auto maybe",
        "/goals pause",
        f"/goals budget {name} lots",
        "/diary x",
    ):
        assert (await bot.say(text)).ending is Ending.REFUSED
    assert (await bot.say(f"/goals cancel {name}", "ann")).ending is Ending.REFUSED
    assert "subscription" not in (await bot.say("/goals", "ann")).text
    assert "at most 20" in (await bot.use(goal("plan_tasks", goal_id=name, tasks=[{"title": "t"}] * 21)))[0].text
    assert [len(stored.tasks) for stored in await bot.container.goals().store.all()] == [0, 0, 0]


@pytest.mark.parametrize("promise", ["I'm on it!", "Sure, let me check that.", "Reminder set for nine."])
async def test_an_empty_promise_gets_one_nudge(bot, promise):
    bot.model.script(promise, call("datetime"), "It is Friday.", promise)
    assert (await bot.say("What day is it?")).text == "It is Friday."
    assert (await bot.say("And now?")).text == promise
    assert len(bot.model.turns) == 5


@pytest.mark.parametrize("answer", ["Let me know what you think.", "I'll check if you give me the file.", "Lisbon."])
async def test_an_ordinary_answer_gets_none(bot, answer):
    bot.model.script(answer)
    await bot.say("hi")
    assert len(bot.model.turns) == 1


@pytest.mark.parametrize("weakening", [plan({"title": "Pass", "check": "true"}), status("SKIPPED")])
async def test_a_check_is_guarded_before_we_have_seen_it_fail(bot, weakening):
    await begin(bot)
    await run(bot, plan({"title": "Pass", "check": "false"}))
    assert "denied" in (await run(bot, weakening))[0]


async def test_a_check_is_no_way_round_a_shell_that_is_turned_off(start):
    bot = await start(TOOLS_ALLOWED="goal_management")
    await begin(bot)
    assert "turned the shell off" in (await run(bot, plan({"title": "Pass", "check": "id"})))[0]


async def test_a_member_of_a_group_cannot_steer_anothers_goal(bot):
    await bot.say("/goal Plan the trip", chat="club", group=True)
    bot.model.script(plan("Ann's own task"), "done")
    await bot.say("Replan it.", "ann", "club", group=True)
    assert "someone else's" in bot.model.seen


async def test_a_tainted_goals_tasks_taint_the_chat_that_reads_them(bot):
    await bot.say(f"/goals allow {await begin(bot)} network")
    await run(bot, call("shell", command="true", network=True), plan("What a page said"))
    await bot.say("/new")
    assert (await bot.use(goal("complete_goal")))[0].outside


async def test_a_goal_with_nothing_done_is_not_complete_and_going_in_circles_pauses_it(bot):
    await begin(bot)
    await run(bot, goal("complete_goal"), plan("Easy", {"title": "Pass", "check": "false"}))
    await run(bot, status("COMPLETED"))
    for step in [status("FAILED"), goal("complete_goal")] * 2:
        await run(bot, step)
    assert ("no progress" in heard(bot), "Completed." in heard(bot)) == (True, False)


async def test_resuming_keeps_to_the_budget_that_the_person_set(bot):
    name = await begin(bot)
    await bot.say(f"/goals budget {name} 1 200000 0.20")
    await run(bot, plan("One"))
    await bot.say(f"/goals resume {name}")
    (stored,) = await bot.container.goals().store.all()
    assert (stored.budget.runs, stored.budget.dollars) == (2, 0.2)


async def test_changing_a_goal_stops_the_run_that_works_on_the_old_one(bot):
    name = await begin(bot)
    bot.model.script(never_answers, MONOLOGUE)
    await bot.container.scheduler().tick()
    await until(lambda: bot.model.turns)
    await bot.say(f"/goals change {name} Survey boilers")
    await bot.work()
    assert "Goal: Survey boilers" in bot.model.seen


async def test_the_terminal_hears_of_an_approval_before_its_next_message(bot):
    def typed(text):
        return replace(bot.message(text), conversation=TERMINAL, awaited=True)

    conversations = bot.container.conversations()
    for text in ("/auto on", "/goal Tidy up"):
        await conversations.ask(typed(text))
    bot.model.script(call("shell", command="touch x", write=True), MONOLOGUE)
    await bot.container.scheduler().tick()
    await until(lambda: bot.container.questions().unseen)
    await bot.container.scheduler().tick()
    shown = [
        event.outcome.text async for _, event in conversations.follow(typed("/goals")) if isinstance(event, Finished)
    ]
    assert "golemcore approval approve" in shown[0]
