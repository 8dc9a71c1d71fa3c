"""Schedules on the fake clock, which starts on Friday 2030-05-17 at 09:30 UTC."""

import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support.helpers import never_answers, until

from golemcore.auto.runs import TERMINAL
from golemcore.auto.schedules.book import Wish
from golemcore.auto.schedules.timing import When
from golemcore.domain.errors import ModelKeyError, StorageError
from golemcore.domain.model.people import OWNER, Person
from golemcore.testing import FakeChannel, call


async def add(bot, words, **who):
    outcome = await bot.say(f"/cron add {words}", **who)
    assert outcome.text.startswith("Added"), outcome.text
    bot.channel.sent.clear()
    return (await jobs(bot))[-1]


async def jobs(bot):
    return await bot.container.schedule_store().all()


async def ledger(bot, job):
    return [line.text for line in await bot.container.schedule_store().log(job.owner, 500, job.id)]


def heard(bot):
    return [reply.text for reply in bot.channel.sent]


async def tick(bot, **elapsed):
    """Unlike `bot.work`, it waits for no run."""
    bot.clock.advance(**elapsed)
    await bot.container.schedule_driver().tick(bot.clock.now())


async def telegram(bot):
    channel = FakeChannel()
    channel.name = "telegram"
    await bot.container.courier().attach(channel)
    return channel


async def test_a_reminder_is_confirmed_from_the_record_and_sent_once_with_no_model(bot):
    await bot.say("/settings timezone Europe/Berlin")
    (result,) = await bot.use(call("schedule", operation="add", text="Remind me to stretch", remind=True, at="9:00"))
    assert "next Sat 2030-05-18 09:00 CEST" in result.text
    bot.channel.sent.clear()
    calls = len(bot.model.requests)
    await bot.work(hours=21, minutes=29)
    assert heard(bot) == []
    await bot.work(minutes=1)
    await bot.restart()
    await bot.work(days=1)
    assert heard(bot) == ["Remind me to stretch"]
    assert len(bot.model.requests) == calls
    assert [job.state for job in await jobs(bot)] == ["finished"]
    await bot.work(days=6)
    assert await jobs(bot) == []


async def test_a_year_in_three_zones_fires_each_exactly_as_due(bot):
    """Sundays, when all three change their clocks, Lord Howe by half an hour."""
    times = {"Europe/Berlin": (2, 30), "America/New_York": (1, 30), "Australia/Lord_Howe": (2, 15)}
    ends_of_gaps = {("Europe/Berlin", "2031-03-30"): (3, 0), ("Australia/Lord_Howe", "2030-10-06"): (2, 30)}
    expected = []
    for zone, (hour, minute) in times.items():
        await bot.say(f"/settings timezone {zone}")
        await add(bot, f"cron {minute} {hour} * * sun remind {zone}")
        for week in range(52):
            day = datetime(2030, 5, 19, tzinfo=ZoneInfo(zone)) + timedelta(weeks=week)
            at_hour, at_minute = ends_of_gaps.get((zone, f"{day:%F}"), (hour, minute))
            expected.append((day.replace(hour=at_hour, minute=at_minute).astimezone(UTC), zone))
    for count, (moment, zone) in enumerate(sorted(expected)):
        bot.clock.time = moment - timedelta(seconds=1)
        for seconds, due in ((0, []), (1, [zone])):
            await tick(bot, seconds=seconds)
            await bot.settle()
            assert heard(bot)[count:] == due, moment
    assert len(heard(bot)) == 156
    assert bot.model.requests == []


@pytest.mark.parametrize(
    ("cron", "day", "expected"),
    [
        ("0 9 * * *", "2030-10-26T00:00Z", ["26 07:00", "27 08:00", "28 08:00"]),
        ("30 2 * * *", "2030-10-26T00:00Z", ["26 00:30", "27 00:30", "28 01:30"]),
        ("30 2 * * *", "2031-03-29T00:00Z", ["29 01:30", "30 01:00", "31 00:30"]),
        ("*/30 * * * *", "2030-10-27T00:00Z", ["27 00:30", "27 02:00", "27 02:30"]),
        ("*/30 * * * *", "2030-10-27T01:10Z", ["27 02:00", "27 02:30", "27 03:00"]),
        ("*/30 * * * *", "2031-03-30T00:00Z", ["30 00:30", "30 01:00", "30 01:30"]),
    ],
)
def test_berlin_across_its_clock_changes(cron, day, expected):
    now = datetime.fromisoformat(day)
    timing = When(cron=cron).checked(now, "Europe/Berlin")
    slots = timing.slots(timing.after(now), now + timedelta(days=4))
    assert [f"{slot:%d %H:%M}" for slot in slots][:3] == expected


async def test_an_idle_week_makes_no_model_call(bot):
    await add(bot, "cron 0 9 1 * * Write the monthly report")
    for _ in range(7 * 24):
        bot.clock.advance(hours=1)
        await bot.container.scheduler().tick()
    await bot.settle()
    assert (bot.model.requests, heard(bot)) == ([], [])


async def test_a_job_is_labelled_starts_small_cannot_schedule_and_can_be_replied_to(bot):
    await bot.say("Some private chatter.")
    await add(bot, "every 1d Give the briefing")
    bot.model.script(call("schedule", operation="add", text="again", in_minutes=5), "1. Rain. 2. Strikes.")
    await bot.work(days=1)
    assert "[SCHEDULED]" in bot.model.seen
    assert "no tool named 'schedule'" in bot.model.seen
    assert "Some private chatter." not in [message.text for message in bot.model.turns[-1].prompt.messages]
    assert (heard(bot), len(await jobs(bot))) == (["1. Rain. 2. Strikes."], 1)
    bot.model.script("More on that.")
    await bot.say("expand point 2")
    assert "1. Rain. 2. Strikes." in bot.model.seen
    assert "no tool named" not in bot.model.seen


async def test_silence_is_a_tool_call_and_no_magic_word(bot):
    job = await add(bot, "every 1h Anything new?")
    bot.model.script(call("stay_silent"), "Nothing new.", "NO_REPLY at all")
    await bot.work(hours=1)
    await bot.work(hours=1)
    assert heard(bot) == ["NO_REPLY at all"]
    assert [line.split(": ")[1] for line in await ledger(bot, job)] == ["ran, and stayed silent", "ran, and answered"]


async def test_a_restart_just_after_the_slot_loses_nothing_and_downtime_gets_one_catch_up(bot):
    job = await add(bot, "cron 0 21 * * * Report")
    bot.clock.advance(hours=11, minutes=30, seconds=20)
    await bot.restart()
    await bot.work()
    await bot.work(days=3)
    assert heard(bot) == ["ok", "ok"]
    assert await ledger(bot, job) == [
        "Fri 2030-05-17 21:00 UTC: ran, and answered",
        "Sat 2030-05-18 21:00 UTC: skipped, missed, and a later run stands for it",
        "Sun 2030-05-19 21:00 UTC: skipped, missed, and a later run stands for it",
        "Mon 2030-05-20 21:00 UTC: ran, and answered",
    ]


@pytest.mark.parametrize(("what", "writes"), [("remind ok", 2), ("Report", 3)])
async def test_an_occurrence_runs_once_wherever_it_is_cut_off(bot, what, writes):
    for cut in range(2 * writes):
        job, store = await add(bot, f"in 1m {what}"), bot.container.schedule_store()
        edges = iter(range(100))

        async def change(*arguments, real=store.change, cut=cut, edges=edges):
            if next(edges) == cut:
                raise StorageError("Killed before a write.")
            changed = await real(*arguments)
            if next(edges) == cut:
                raise StorageError("Killed after a write.")
            return changed

        store.change = change
        bot.model.turns.clear()
        with pytest.raises(StorageError):
            await tick(bot, minutes=1)
            await bot.settle()
            await tick(bot)
        await bot.settle()
        await bot.restart()
        await bot.work()
        assert (heard(bot), len(await ledger(bot, job)), len(bot.model.turns)) == (["ok"], 1, not job.remind)


async def test_runs_never_overlap_and_a_run_that_is_cut_off_goes_on(bot):
    job = await add(bot, "every 1m Report")
    bot.model.script(never_answers, "late")
    await tick(bot, minutes=1)
    await until(lambda: bot.model.turns)
    await tick(bot, minutes=1)
    assert "running now" in (await bot.say(f"/cron run {job.id}")).text
    await bot.restart()
    await bot.work()
    assert heard(bot)[1:] == ["late"]
    assert await ledger(bot, job) == [
        "Fri 2030-05-17 09:32 UTC: skipped, the run before it was still going",
        "Fri 2030-05-17 09:31 UTC: ran, and answered",
    ]


async def test_removing_a_running_job_stops_it(bot):
    job = await add(bot, "every 1m Report")
    bot.model.script(never_answers)
    await tick(bot, minutes=1)
    await until(lambda: bot.model.turns)
    await bot.say(f"/cron remove {job.id}")
    await bot.work()
    assert (heard(bot), await jobs(bot)) == ([f"Removed `{job.id}`."], [])


async def test_a_manual_run_uses_no_slot(bot):
    job = await add(bot, "in 1h Report")
    release = asyncio.Event()

    async def slowly(request):
        await release.wait()
        return "by hand"

    bot.model.script(slowly, "on time")
    await bot.say(f"/cron run {job.id}")
    await tick(bot)
    await tick(bot, hours=1)
    release.set()
    await bot.work()
    assert heard(bot)[1:] == ["by hand", "on time"]


async def test_a_failed_one_shot_is_told_and_does_not_fire_again(bot):
    await add(bot, "in 1m Report")
    bot.model.script(ModelKeyError("The key is wrong."))
    for _ in range(2):
        await bot.work(minutes=1)
        await bot.restart()
    (report,) = heard(bot)
    assert "failed. The key is wrong." in report
    assert len(bot.model.turns) == 1


async def test_a_wrong_key_is_told_once_and_then_pauses_the_job(bot):
    job = await add(bot, "every 1h Report")
    bot.model.script(ModelKeyError("The key is wrong."))
    for _ in range(6):
        await bot.work(hours=1)
    _, report = heard(bot)
    assert "failed 3 times in a row, so I paused it. The key is wrong." in report
    assert len(bot.model.turns) == 3
    bot.model.script("fine")
    assert "next Fri 2030-05-17 16:30" in (await bot.say(f"/cron enable {job.id}")).text
    await bot.work(hours=1)
    assert heard(bot)[-1] == "fine"


async def test_a_clock_that_jumps_neither_repeats_nor_strands_a_job(bot):
    job = await add(bot, "every 1m remind tick")
    await bot.work(minutes=1)
    await bot.work(hours=-1)
    await bot.work(hours=1)
    assert len(heard(bot)) == 1
    await bot.work(days=3650)
    assert (len(heard(bot)), len(await ledger(bot, job))) == (2, 103)
    await bot.work(days=-3650)
    await bot.work(minutes=1)
    assert len(heard(bot)) == 3


async def test_a_late_reminder_says_when_it_was_due_and_a_paused_one_is_not_caught_up(bot):
    paused = await add(bot, "every 1h remind water")
    await add(bot, "at 2030-05-17 10:00 remind me to leave")
    await bot.say(f"/cron disable {paused.id}")
    await bot.work(hours=5)
    await bot.say(f"/cron enable {paused.id}")
    await bot.work()
    assert heard(bot)[1:-1] == ["leave\n\n(This was due Fri 2030-05-17 10:00 UTC.)"]
    assert await ledger(bot, paused) == []


async def test_a_job_aimed_at_someone_else_runs_as_theirs_until_they_are_no_longer_allowed(start):
    bot = await start(TELEGRAM_ALLOWED_USERS="1000,2000")
    channel = await telegram(bot)
    await bot.use(call("schedule", operation="add", text="Report", every_minutes=60, to="telegram:2000"))
    (job,) = await jobs(bot)
    release = asyncio.Event()

    async def slowly(request):
        await release.wait()
        return "for you"

    bot.model.script(slowly)
    await tick(bot, hours=1)
    (run,) = await bot.container.inbox().waiting_on(["auto"])
    assert (run.message.conversation.owner, run.message.sender.id) == ("telegram:2000", "telegram:2000")
    release.set()
    await bot.work()
    bot.settings["TELEGRAM_ALLOWED_USERS"] = "1000"
    await bot.restart()
    await bot.container.courier().attach(channel)
    await bot.work(hours=1)
    assert [(reply.conversation.key, reply.text) for reply in channel.sent] == [("telegram:2000", "for you")]
    assert (await ledger(bot, job))[-1].endswith("skipped, its person or chat is no longer allowed")


async def test_people_see_and_change_only_their_own(bot):
    private = await add(bot, "in 1h remind a secret")
    shared = await add(bot, "in 1h remind lunch", person="ann", chat="team", group=True)
    assert "a secret" not in (await bot.say("/cron", "ann")).text
    for verb in ("run", "log", "remove", "enable", "disable"):
        assert "no schedule" in (await bot.say(f"/cron {verb} {private.id}", "ann")).text
    assert "someone else's" in (await bot.say(f"/cron remove {shared.id}", "bob", "team", group=True)).text
    (aimed,) = await bot.use(call("schedule", operation="add", text="hi", at="9:00", to="telegram:1"), person="ann")
    assert "Only the owner" in aimed.text
    assert await jobs(bot) == [private, shared]


async def test_the_tool_lists_pauses_and_removes_by_name(bot):
    results = await bot.use(
        call("schedule", operation="add", name="Tea", text="Brew", cron="0 16 * * *", timezone="Asia/Tokyo"),
        *(call("schedule", operation=verb, name="tea") for verb in ("list", "disable", "enable", "remove", "list")),
    )
    expected = ["in Asia/Tokyo, next Sat 2030-05-18 07:00 UTC", "Brew", "paused", "next", "Removed", "no schedules"]
    assert [text for text, result in zip(expected, results, strict=True) if text not in result.text] == []


async def test_bad_input_is_refused_and_nothing_is_stored(start):
    bot = await start(BOT_CRON_MAX_JOBS=1)
    refusals = [
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "* * * * * *"}, "five"),
        ({"cron": "0 0 */30 2 mon#2"}, "never"),
        ({"at": "2020-01-01T00:00Z"}, "in the past"),
        ({"at": "teatime"}, "cannot read"),
        ({"at": "9999-12-31T23:59-10:00"}, "cannot read"),
        ({"in_minutes": 1e300}, "ten years"),
        ({"every_minutes": 0.5}, "at least 60"),
        ({}, "exactly one"),
        ({"at": "9:00", "every_minutes": 5}, "exactly one"),
        ({"at": "9:00", "timezone": "Mars/Olympus"}, "zone"),
        ({"at": "9:00", "to": "telegram:5"}, "not an allowed chat"),
        ({"at": "9:00", "text": " "}, "message"),
        ({"every_minutes": 5, "url": "news"}, "web address"),
    ]
    for arguments, words in refusals:
        (result,) = await bot.use(call("schedule", **{"operation": "add", "text": "x"} | arguments))
        assert (result.failed, words in result.text) == (True, True), result.text
    assert "WHEN" in (await bot.say("/cron add soon tea")).text
    assert await jobs(bot) == []
    await add(bot, "in 1h one")
    assert "BOT_CRON_MAX_JOBS" in (await bot.say("/cron add in 1h two")).text
    book = bot.container.schedules()
    await book.add(await book.draft(Wish("three", When(every=60), made_in_chat=False), TERMINAL, Person(OWNER)))
    assert [job.text for job in await jobs(bot)] == ["one", "three"]


async def test_a_command_that_is_repeated_after_a_crash_adds_one_job(bot):
    message = bot.message("/cron add in 1h remind tea")
    first = await bot.container.conversations().ask(message)
    bot.clock.advance(days=4)
    await bot.container.conversations().ask(message)
    assert [job.id in first.text for job in await jobs(bot)] == [True]
