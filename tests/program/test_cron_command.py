import asyncio
import json

from support.helpers import until


async def cron(program, *arguments):
    status, out, err = await program.run("cron", *arguments)
    assert status == 0, err
    return json.loads(out) if "--json" in arguments else out


async def test_schedules_are_managed_by_name_or_id_without_a_server(program):
    program.env |= {"TELEGRAM_ALLOWED_USERS": "1000,2000", "BOT_TIMEZONE": "Asia/Tokyo"}
    job = await cron(program, "add", "-n", "tea", "-m", "Brew", "--cron", "0 9 * * *", "--remind", "--json")
    assert (job["kind"], job["zone"], job["to"]) == ("reminder", "Asia/Tokyo", "telegram:1000")
    assert job["next"].endswith("T00:00:00+00:00")
    refusal = await program.run("cron", "add", "-n", "x", "-m", "x", "--every", "60", "--to", "telegram:3000")
    assert (refusal[0], refusal[1], "not an allowed chat" in refusal[2]) == (1, "", True)
    assert "paused" in await cron(program, "disable", job["id"])
    assert "No server is running" in await cron(program, "run", "tea")
    assert [(row["name"], row["state"]) for row in await cron(program, "list", "--json")] == [("tea", "paused")]
    assert (await cron(program, "remove", "tea", "--json"))["state"] == "removed"


async def test_a_running_server_notices_what_the_command_line_asks(program):
    await program.start("serve")
    await until((program.workspace / "locks/serve").exists)
    await cron(program, "add", "-n", "brief", "-m", "Give the briefing", "--every", "3600")
    assert (await cron(program, "run", "brief", "--json"))["server_running"]
    async with asyncio.timeout(60):
        while not (lines := await cron(program, "log", "brief", "--json")):
            pass
    assert [line["text"] for line in lines] == ["by hand: ran, and answered"]
    assert "Give the briefing" in json.dumps(program.model.bodies[-1])
