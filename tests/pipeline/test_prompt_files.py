import pytest


async def system_prompt(bot, person="owner"):
    await bot.say("hi", person)
    return bot.model.turns[-1].prompt.system


async def test_sections_come_in_order_and_an_edit_applies_at_once(start):
    bot = await start(BOT_NAME="Clay")
    (bot.workspace / "prompts/AGENTS.md").write_text("LAST")
    (bot.workspace / "prompts/early.md").write_text("---\norder: 1\n---\nFIRST 👩\u200d💻", "utf-8")
    (bot.workspace / "prompts/off.md").write_text("---\nenabled: false\n---\nNEVER")
    prompt = await system_prompt(bot)
    assert prompt.startswith("FIRST 👩\u200d💻\n\nYou are Clay")
    assert prompt.index("Use a tool") < prompt.index("LAST")
    assert "NEVER" not in prompt
    (bot.workspace / "prompts/AGENTS.md").unlink()
    assert "LAST" not in await system_prompt(bot)


async def test_a_bom_and_crlf_change_nothing(bot):
    soul, text = bot.workspace / "prompts/SOUL.md", "---\norder: 1\n---\nCafé\n\nlover\n"
    soul.write_bytes(text.encode())
    clean = await system_prompt(bot)
    soul.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert await system_prompt(bot) == clean


@pytest.mark.parametrize(
    ("content", "cause"), [("Café".encode("utf-16"), "not UTF-8"), (b"---\norder: [\n---\nx", "not valid YAML")]
)
async def test_a_broken_file_is_named_once_and_keeps_its_last_good_text(bot, caplog, content, cause):
    good = await system_prompt(bot)
    (bot.workspace / "prompts/RULES.md").write_bytes(content)
    assert await system_prompt(bot) == await system_prompt(bot) == good
    assert caplog.text.count("RULES.md") == 1
    assert cause in (await bot.say("/status")).text


async def test_what_describes_the_owner_is_not_shown_to_others(bot):
    (bot.workspace / "prompts/USER.md").write_text("Lives at 12 Elm Street.")
    assert "Elm Street" in await system_prompt(bot)
    assert "Elm Street" not in await system_prompt(bot, "ann")
