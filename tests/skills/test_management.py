import json

import pytest
import yaml
from support.helpers import verdict, write_skill

from golemcore.adapters.outbound.shelf import store
from golemcore.domain.model.people import OWNER
from golemcore.domain.model.skills import Lesson, Teacher
from golemcore.testing import call

BONSAI = {
    "name": "bonsai",
    "description": "Bonsai care: pruning, wiring, repotting",
    "content": "RULE-BONSAI",
    "examples": ["When should I repot my bonsai?", "How do I prune a juniper bonsai?"],
}
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
async def bot(start):
    bot = await start()
    bot.always_press("Approve")
    return bot


async def manage(bot, operation, person=OWNER, **arguments):
    (result,) = await bot.use(call("skill_management", operation=operation, **arguments), person=person)
    return result.text


def file_of(bot, name="bonsai"):
    return bot.workspace / "skills" / name / "SKILL.md"


def header_of(bot, name="bonsai"):
    return yaml.safe_load(file_of(bot, name).read_text("utf-8").split("---\n")[1])


async def test_a_new_skill_is_shown_exactly_and_takes_the_next_message(bot):
    assert await manage(bot, "create_skill", **BONSAI) == "Created the skill bonsai."
    assert file_of(bot).read_text("utf-8") in bot.channel.questions[0].text
    assert header_of(bot) == {key: value for key, value in BONSAI.items() if key != "content"}
    bot.model.classifier = verdict("bonsai")
    await bot.say("When should I prune and repot my bonsai?", chat="fresh")
    assert "RULE-BONSAI" in bot.model.seen


async def test_a_denied_change_has_no_effect(bot):
    path = write_skill(bot.workspace, "tea", "Brewing tea")
    before = path.read_bytes()
    bot.always_press("Deny")
    assert "denied" in await manage(bot, "create_skill", **BONSAI)
    assert "denied" in await manage(bot, "update_skill", name="tea", content="New")
    assert "denied" in await manage(bot, "delete_skill", name="tea")
    assert path.read_bytes() == before
    assert not file_of(bot).parent.exists()
    assert await bot.container.shelf().versions("tea") == []


async def test_others_read_instructions_and_change_nothing(bot):
    write_skill(bot.workspace, "tea", "Brewing tea", private="owner's note")
    assert await manage(bot, "get_skill", "anna", name="tea") == "Brewing tea\n\nRULE-tea"
    for operation in ("create_skill", "update_skill", "delete_skill", "restore_skill"):
        assert "Only the owner" in await manage(bot, operation, "anna", name="tea", content="New")
    assert not bot.channel.questions


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"name": "../bonsai"}, "cannot be a skill's name"),
        ({"name": "nul"}, "cannot be a skill's name"),
        ({"name": "Tea"}, "exists already"),
        ({"content": " "}, "needs instructions"),
        ({"content": "x" * 100_001}, "over the limit"),
        ({"content": "---\nnext_skill: bonsai\n---\nGo"}, "cycle"),
        ({"content": "---\nnext_skill: tea\n---\nGo"}, "bonsai → tea → bonsai"),
        ({"content": "---\nconditional_next_skills: {if dry: water}\n---\nGo"}, "water, which does not exist"),
        ({"content": f"---\n{BOMB}---\nGo"}, "SKILL.md"),
        ({"content": "---\nloop: &a {again: *a}\n---\nGo"}, "SKILL.md"),
        ({"content": "---\nvars: [a\n---\nGo"}, "line"),
    ],
)
async def test_bad_input_is_refused_before_anyone_is_asked(bot, change, refusal):
    write_skill(bot.workspace, "tea", "Brewing tea", next_skill="bonsai")
    assert refusal in await manage(bot, "create_skill", **BONSAI | change)
    assert [path.parent.name for path in bot.home.rglob("SKILL.md")] == ["tea"]
    assert not bot.channel.questions


async def test_a_header_in_the_content_is_merged_and_missing_examples_are_asked_for(bot):
    content = "\ufeff---\r\nname: other\r\ndescription: Trees\r\nmodel_tier: smart\r\n---\r\nRULE"
    assert "no example messages" in await manage(bot, "create_skill", name="bonsai", content=content)
    assert file_of(bot).read_text() == "---\nname: bonsai\ndescription: Trees\nmodel_tier: smart\n---\nRULE\n"


async def test_an_update_keeps_unknown_keys_and_other_files(bot):
    path = write_skill(bot.workspace, "bonsai", "Trees", license="MIT", tags=["old"], metadata={"a": "1.10"})
    path.with_name("notes.txt").write_text("mine")
    await manage(bot, "update_skill", name="bonsai", description="Small trees", content="---\ntags: null\n---\n")
    expected = {"name": "bonsai", "description": "Small trees", "license": "MIT", "metadata": {"a": "1.10"}}
    assert header_of(bot) == expected
    assert path.read_text().endswith("RULE-bonsai\n")
    assert path.with_name("notes.txt").read_text() == "mine"


async def test_an_edit_by_hand_during_the_approval_is_not_overwritten(bot):
    path = write_skill(bot.workspace, "bonsai", "Trees")

    async def edit_and_approve(question):
        path.write_text("By hand")
        await bot.press(question, "Approve")

    bot.channel.on_buttons = edit_and_approve
    assert "changed meanwhile" in await manage(bot, "update_skill", name="bonsai", content="New")
    assert path.read_text() == "By hand"


async def test_a_broken_skill_can_be_written_afresh(bot):
    write_skill(bot.workspace, "bonsai", "Trees").write_text("---\nvars: [a\n---\nOld")
    assert "broken" in await manage(bot, "get_skill", name="bonsai")
    assert await manage(bot, "update_skill", **BONSAI) == "Updated the skill bonsai."


async def test_a_bundled_skill_is_shadowed_and_never_changed(start):
    bot = await start(BOT_SKILLS_BUILTIN_ENABLED="true")
    bot.always_press("Approve")
    library = bot.container.library()
    assert "is bundled" in await manage(bot, "delete_skill", name="translate")
    await manage(bot, "update_skill", name="translate", content="RULE-MINE")
    assert (await library.skills())["translate"].path == file_of(bot, "translate")
    assert "in use again" in await manage(bot, "delete_skill", name="translate")
    assert "RULE-MINE" not in await library.body((await library.skills())["translate"])


async def test_asking_for_a_skill_loads_the_tool(start):
    bot = await start(BOT_SKILLS_BUILTIN_ENABLED="true")
    bot.model.classifier = verdict("create-skill")
    await bot.say("Create a skill for reviewing Python code")
    assert "skill_management" in [tool.name for tool in bot.model.turns[-1].prompt.tools]


@pytest.mark.parametrize(
    "variables",
    [{"KEY": {"value": "hunter2-x", "secret": True}}, [{"name": "KEY", "Default": "hunter2-x", "secret": "yes"}]],
)
async def test_a_secret_is_never_shown_and_survives_an_update(bot, variables):
    path = write_skill(bot.workspace, "bonsai", "Trees", vars=variables)
    path.with_name("vars.json").write_text(json.dumps({"KEY": "from-the-file"}))
    shown = await manage(bot, "get_skill", name="bonsai")
    await manage(bot, "update_skill", name="bonsai", content="New")
    assert "KEY" in shown
    assert "hunter2" not in shown + bot.channel.questions[0].text
    assert "from-the-file" not in shown
    assert header_of(bot)["vars"] == variables
    exposing = "---\nvars: {KEY: {secret: false}}\n---\n"
    assert "is a secret" in await manage(bot, "update_skill", name="bonsai", content=exposing)


async def test_a_near_copy_is_warned_of_and_a_distinct_skill_is_not(bot):
    write_skill(bot.workspace, "small-trees", "Caring for bonsai: pruning, wiring and repotting")
    write_skill(bot.workspace, "tea", "Brewing green and black tea")
    await bot.container.library().refresh()
    await bot.container.skill_index().ready(OWNER, lambda done, total: None)
    assert "confused with small-trees" in await manage(bot, "create_skill", **BONSAI)
    tax = {"description": "Fills in a tax return", "content": "Go", "examples": ["What can I deduct?"]}
    assert await manage(bot, "create_skill", name="tax", **tax) == "Created the skill tax."


async def test_versions_are_listed_restored_and_bounded(bot, monkeypatch):
    monkeypatch.setattr(store, "VERSIONS_OF_A_SKILL", 2)
    write_skill(bot.workspace, "bonsai", "Trees", "first")
    for content in ("second", "third", "fourth"):
        await manage(bot, "update_skill", name="bonsai", content=content)
    assert "restore_skill: 2 (before the update of 2030-05-17" in await manage(bot, "get_skill", name="bonsai")
    assert "choose from 2, 3" in await manage(bot, "restore_skill", name="bonsai", version=1)
    await manage(bot, "restore_skill", name="bonsai", version=2)
    assert file_of(bot).read_text().endswith("second\n")
    await manage(bot, "restore_skill", name="bonsai")
    assert file_of(bot).read_text().endswith("fourth\n")


async def test_the_history_of_all_skills_is_bounded(bot, monkeypatch):
    monkeypatch.setattr(store, "LARGEST_HISTORY", 1)
    for name in ("tea", "bonsai"):
        write_skill(bot.workspace, name, "Something")
        await manage(bot, "delete_skill", name=name)
    assert [path.name for path in (bot.workspace / "skill-versions").iterdir()] == ["bonsai"]


async def test_a_deleted_skill_loses_its_lessons_and_comes_back_with_its_files(bot):
    path = write_skill(bot.workspace, "bonsai", "Trees")
    path.with_name("notes.txt").write_text("mine")
    write_skill(bot.workspace, "garden", "Gardens", next_skill="bonsai")
    await bot.container.lessons().add(OWNER, [Lesson("tiny tree", "bonsai", Teacher.PERSON)])
    assert "depend on it: garden" in await manage(bot, "delete_skill", name="bonsai")
    assert not path.parent.exists()
    assert "bonsai" not in await bot.container.lessons().skills()
    assert "bonsai: (deleted" in await manage(bot, "list_skills")
    await manage(bot, "restore_skill", name="bonsai")
    assert path.with_name("notes.txt").read_text() == "mine"


async def test_deleting_a_linked_skill_leaves_its_target(bot):
    target = write_skill(bot.home / "elsewhere", "bonsai", "Trees")
    file_of(bot).parent.symlink_to(target.parent)
    assert "Deleted" in await manage(bot, "delete_skill", name="bonsai")
    assert target.exists()
    assert not file_of(bot).exists()


async def test_the_list_is_bounded_and_can_be_narrowed(bot):
    for number in range(45):
        write_skill(bot.workspace, f"skill-{number}", "Something")
    await bot.container.library().refresh()
    assert "And 5 more" in await manage(bot, "list_skills")
    assert await manage(bot, "list_skills", name="SKILL-44") == "- skill-44: Something"
