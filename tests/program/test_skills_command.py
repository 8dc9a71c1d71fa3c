import json

from aiohttp import web
from support.helpers import write_skill
from support.servers import Server


class Index(Server):
    async def handle(self, request):
        self.asked = request.path, request.query["q"]
        rows = [
            {"id": "acme/kit/oolong", "skillId": "oolong", "name": "Oolong", "source": "acme/kit", "installs": 1200},
            {"name": "odd\x1b[2J", "source": "acme/kit"},
            {"name": "odd", "source": "acme/kit; echo"},
        ]
        return web.json_response({"skills": rows})


async def listed(program, *options):
    _, out, _ = await program.run("skills", "list", "--json", *options)
    return {row["name"]: row for row in json.loads(out)}


async def test_the_list_has_usable_unavailable_and_broken_skills(program):
    path = write_skill(program.workspace, "tea", "Brewing tea")
    write_skill(program.workspace, "needy", "Needs a program", requires={"bins": ["no-such-kettle"]})
    write_skill(program.workspace, "bad", "Broken").write_text("---\nvars: [a\n---\nBody")
    rows = await listed(program)
    assert {name: (row["status"], row["description"]) for name, row in rows.items()} == {
        "bad": ("broken", ""),
        "needy": ("unavailable", "Needs a program"),
        "tea": ("ready", "Brewing tea"),
    }
    assert rows["tea"]["path"] == str(path)
    assert "no-such-kettle" in rows["needy"]["reason"]
    assert "line" in rows["bad"]["reason"]


async def test_installing_asks_pins_and_asks_again_on_a_change(program):
    write_skill(program.home / "kit", "tea", "Brewing tea")
    path = program.workspace / "skills/tea/SKILL.md"
    status, out, err = await program.run("skills", "install", "kit")
    assert (status, "| RULE-tea" in out, "Nothing was installed" in err, path.exists()) == (1, True, True, False)
    assert (await program.run("skills", "install", "kit", stdin="y\n"))[0] == 0
    assert "installed already" in (await program.run("skills", "install", "kit"))[1]

    path.write_text(path.read_text() + "Added\n")
    assert "[modified" in (await program.run("skills", "list"))[1]
    assert "no longer match" in (await program.run("skills", "show", "tea"))[1]
    assert "| -Added" in (await program.run("skills", "install", "kit", "--yes"))[1]
    assert "Added" not in path.read_text()


async def test_a_removed_skill_is_listed_and_restored(program):
    path = write_skill(program.workspace, "tea", "Brewing tea")
    await program.run("skills", "remove", "tea")
    assert not path.exists()
    assert list(await listed(program, "--deleted")) == ["tea"]
    assert (await program.run("skills", "restore", "tea"))[1] == "Restored tea to version 1.\n"
    assert path.exists()


async def test_search_has_both_places_and_outlives_the_remote_one(program):
    write_skill(program.workspace, "tea", "Brewing green tea")
    async with Index() as index:
        program.env["BOT_SKILLS_INDEX_URL"] = index.url
        _, out, _ = await program.run("skills", "search", "green", "tea")
    assert index.asked == ("/api/search", "green tea")
    assert "Brewing green tea" in out
    assert out.endswith("index:\ngolemcore skills install acme/kit --skill oolong  # 1,200 installs\n")

    status, out, err = await program.run("skills", "search", "green tea", "--json")
    assert (status, json.loads(out)["local"][0]["name"]) == (0, "tea")
    assert "cannot be reached" in err.splitlines()[-1]
