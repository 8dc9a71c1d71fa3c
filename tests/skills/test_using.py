"""Variables, a skill's own files, and pipelines."""

import pytest
from support.helpers import until, verdict, write_skill

from golemcore.domain.model.entries import ToolResult
from golemcore.domain.model.messages import Ending
from golemcore.domain.model.questions import APPROVE
from golemcore.testing import call

BREAD = "What hydration should my sourdough bread starter have?"
SECRET = "oven-cloud-key-0123456789"


def bread(bot, body, **header):
    bot.model.classifier = verdict("sourdough")
    return write_skill(bot.workspace, "sourdough", "Sourdough bread baking: starters, hydration", body, **header).parent


def shell(command, **rights):
    return call("shell", command=command, **rights)


async def run(bot, *calls, person="owner"):
    bot.model.script(*calls, "done")
    await bot.say(BREAD, person)
    return [m.text for m in bot.model.turns[-1].prompt.messages if isinstance(m, ToolResult)][-len(calls) :]


async def test_variables_are_filled_and_typed_but_a_secret_never_is(start):
    bot = await start(OVEN_KEY=SECRET)
    variables = {
        "FLOUR": "rye {{LOAVES}}",
        "LOAVES": {"type": "int", "default": 2},
        "STEAM": {"type": "bool", "default": "yes"},
        "KEY": {"env": "OVEN_KEY", "secret": True},
        "SNEAKY": {"env": "OPENAI_API_KEY"},
    }
    folder = bread(bot, "{{FLOUR}}|{{ LOAVES }}|{{STEAM}}|{{KEY}}|{{SNEAKY}}|{{other}}|{baseDir}", vars=variables)
    await bot.say(BREAD)
    assert "rye {{LOAVES}}|2|true|$KEY|$SNEAKY|{{other}}|" + str(folder) in bot.model.seen


async def test_a_missing_value_is_asked_for_once_and_a_secret_one_stays_unseen(bot):
    variables = {
        "LOAVES": {"type": "int", "required": True, "prompt": "How many loaves?"},
        "KEY": {"secret": True, "required": True},
    }
    bread(bot, "Bake {{LOAVES}} with {{KEY}}.", vars=variables)
    bot.always_press(None)
    await bot.submit(BREAD, "ann")
    for number, (asked, answer) in enumerate(
        [("How many", "some"), ("whole number", "1"), ("will not see", SECRET)], 1
    ):
        await until(lambda number=number: len(bot.channel.questions) == number)
        assert asked in bot.channel.questions[-1].text
        await bot.submit(answer, "ann")
    await bot.settle()
    assert "Bake 1 with $KEY." in bot.model.seen

    await bot.restart()
    await bot.say("/new", "ann")
    bot.always_press(APPROVE)
    assert await run(bot, shell("echo ${#KEY} $KEY", credentials=["KEY"]), person="ann") == ["25 [secret hidden]\n"]
    assert len(bot.channel.questions) == 4
    assert not any(SECRET in repr(request.prompt) for request in bot.model.requests)


async def test_skipping_asks_no_more_and_set_gives_the_value_later(bot):
    bread(bot, "Use {{FLOUR}}.", vars={"FLOUR": {"required": True}})
    bot.always_press("Skip")
    await bot.say(BREAD)
    await bot.say(BREAD)
    assert len(bot.channel.questions) == 1
    assert "/set sourdough FLOUR" in bot.model.seen
    assert (await bot.say("/set sourdough SALT 2")).ending is Ending.REFUSED
    await bot.say("/set sourdough flour stone-ground spelt")
    await bot.say(BREAD)
    assert "Use stone-ground spelt." in bot.model.seen


@pytest.mark.parametrize("with_secrets", [False, True])
async def test_a_skills_files_are_readable_and_its_secrets_are_not(bot, with_secrets):
    folder = bread(bot, "FOLDER={baseDir}", vars={"KEY": {"secret": True}})
    (folder / "ratio.sh").write_text("echo 75 percent")
    if with_secrets:
        (folder / "vars.json").write_text(f'{{"KEY": "{SECRET}"}}')
    await bot.say(BREAD, "ann")
    given = bot.model.seen.split("FOLDER=")[1].splitlines()[0]
    bot.always_press(APPROVE)
    ran, read, peeked, written, credential = await run(
        bot,
        shell(f"sh {given}/ratio.sh"),
        call("filesystem", operation="read_file", path=f"{given}/ratio.sh"),
        shell(f"rev {given}/vars.json {folder}/vars.json"),
        call("filesystem", operation="write_file", path=f"{given}/SKILL.md", content="spoilt"),
        shell("echo $KEY | rev", credentials=["KEY"]),
        person="ann",
    )
    assert ("75 percent" in ran, "75 percent" in read, "read-only" in written) == (True, True, True)
    assert SECRET[::-1] not in peeked + credential


async def test_the_bundled_pipeline_reviews_tests_and_debugs(start):
    bot = await start(BOT_SKILLS_BUILTIN_ENABLED=True)
    (bot.home / "sandbox/owner").mkdir(parents=True)
    (bot.home / "sandbox/owner/test.sh").write_text("echo 1 failed; exit 1")

    def follows_instructions(request):
        latest = request.prompt.messages[-1].text
        if "first stage of three" in latest:
            return "Reviewed."
        if "project's own test command" in latest:
            assert 'skill_transition with "debug" in this case: any test fails' in latest
            return shell("sh test.sh")
        return call("skill_transition", target_skill="debug") if "1 failed" in latest else latest

    bot.model.script(follows_instructions)
    bot.model.classifier = verdict("review-and-test")
    answer = (await bot.say("Review this project and then run its tests")).text
    assert answer.startswith("Reviewed.")
    assert "Name the likeliest cause" in answer
    assert not [lesson for lesson in await bot.container.lessons().of("owner") if lesson.skill == "debug"]


async def test_transitions_stop_at_five(bot):
    for name in "ab":
        write_skill(bot.workspace, name, f"Stage {name}")
    results = await bot.use(*(call("skill_transition", target_skill=name) for name in "ababab"))
    assert [result.failed for result in results] == [False] * 5 + [True]


async def test_an_unavailable_skill_shows_its_reason_and_cannot_be_loaded(bot):
    write_skill(bot.workspace, "deploy", "Deploys the site", requires={"bins": ["no-such-program"]})
    assert "no-such-program" in (await bot.say("/skills")).text
    assert "no-such-program" in (await bot.use(call("skill_transition", target_skill="deploy")))[0].text


async def test_two_hundred_skills_add_nothing_to_the_prompt(bot):
    await bot.say("hi")
    for number in range(200):
        write_skill(bot.workspace, f"skill{number}", f"Files tax form number {number}")
    await bot.say("hi", chat="other")
    assert bot.model.turns[1].prompt.system == bot.model.turns[0].prompt.system
    assert bot.model.turns[1].prompt.tools == bot.model.turns[0].prompt.tools
    assert "tax form" not in bot.model.seen
