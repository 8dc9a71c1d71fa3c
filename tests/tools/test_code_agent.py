import asyncio
import json
import shlex
import sys

import pytest
from filelock import FileLock, Timeout
from support.helpers import until

from golemcore.domain.model.events import ToolRunning
from golemcore.domain.model.people import OWNER
from golemcore.domain.model.questions import APPROVE, DENY
from golemcore.testing import call

STAND_IN = """
import argparse, json, os, subprocess, sys, time

options = argparse.ArgumentParser()
for flag in ("--print", "--verbose", "--strict-mcp-config"):
    options.add_argument(flag, action="store_true", required=True)
options.add_argument("--output-format", choices=["stream-json"], required=True)
options.add_argument("--permission-mode", choices=["acceptEdits"], required=True)
options.add_argument("--setting-sources", choices=["user"], required=True)
options.add_argument("--model", required=True)
model, job = options.parse_args().model, sys.stdin.read()

def emit(**message):
    print(json.dumps(message), flush=True)

def say(**block):
    emit(type="assistant", message={"role": "assistant", "content": [block]})

emit(type="system", subtype="init", model=model)
say(type="text", text="Looking around.")
say(type="tool_use", id="t1", name="Write", input={"file_path": "seen.json", "content": "..."})
with open("seen.json", "w") as file:
    json.dump({"model": model, "job": job, "environment": dict(os.environ)}, file)
if "hang" in job:
    hold = "import filelock, time; l = filelock.FileLock('held'); l.acquire(); open('up', 'w'); time.sleep(60)"
    subprocess.run([sys.executable, "-c", hold])
if "crash" in job:
    sys.exit("Not logged in")
if "give up" in job:
    emit(type="result", subtype="error_max_turns", is_error=True)
    sys.exit(1)
if "flood" in job:
    print("x" * 5_000_000, "[1]", '{"type": "assistant", "message": 7}', sep="\\n")
emit(
    type="result", subtype="success", is_error=False, total_cost_usd=0.25,
    result="Fixed it." + "y" * 50_000 * ("flood" in job), permission_denials=[{"tool_name": "Bash"}],
)
"""


@pytest.fixture
def home(tmp_path):
    return (tmp_path / "sandbox" / OWNER).resolve()


@pytest.fixture
def coder(start, tmp_path):
    (tmp_path / "cli.py").write_text(STAND_IN)

    async def coder(**settings):
        bot = await start(**{"CODE_AGENT_COMMAND": shlex.join([sys.executable, str(tmp_path / "cli.py")])} | settings)
        bot.always_press(APPROVE)
        return bot

    return coder


def is_free(path):
    try:
        with FileLock(path, blocking=False):
            return True
    except Timeout:
        return False


async def test_it_is_offered_only_when_a_command_is_set(bot):
    (result,) = await bot.use(call("code_agent", job="Fix it."))
    assert "There is no tool named" in result.text


async def test_a_job_runs_with_progress_and_its_work_is_outside_content(coder, home):
    bot = await coder(ANTHROPIC_API_KEY="sk-ant-for-the-coder")
    with bot.container.events().subscribe("test") as events:
        (result,) = await bot.use(call("code_agent", job="--dangerously-skip-permissions", effort="high"))
        async with asyncio.timeout(20):
            await anext(event async for _, event in events if event == ToolRunning("code_agent", "Write seen.json"))
    seen = json.loads((home / "seen.json").read_text())
    assert (seen["model"], seen["job"]) == ("opus", "Your job:\n--dangerously-skip-permissions")
    assert [name for name in seen["environment"] if "KEY" in name] == ["ANTHROPIC_API_KEY"]
    assert "Fixed it.\nIt was not permitted to use: Bash.\nIt reports a cost of $0.25." in result.text
    assert (result.outside, result.failed) == (True, False)
    assert await bot.container.outside_files().among([home / "seen.json"])


async def test_it_asks_every_time_even_with_approvals_off(coder, home):
    bot = await coder()
    await bot.container.policy().choose("off", 10)
    bot.always_press(DENY)
    (result,) = await bot.use(call("code_agent", job="Fix the parser."))
    (question,) = bot.channel.questions
    assert all(part in question.text for part in ("outside the sandbox", "Fix the parser.", str(home)))
    assert [button.label for button in question.buttons] == [APPROVE, DENY]
    assert result.failed
    assert not (home / "seen.json").exists()


@pytest.mark.parametrize(("person", "group"), [("bob", False), (OWNER, True)])
async def test_it_is_for_the_owner_in_their_own_chat(coder, person, group):
    bot = await coder()
    bot.model.script(call("code_agent", job="Fix it."), "No.")
    await bot.say("Go.", person, group=group)
    assert "Only the owner" in bot.model.seen
    assert not bot.channel.questions


async def test_it_works_only_where_the_person_may_write(coder, tmp_path):
    for name in ("code", "papers"):
        (tmp_path / name).mkdir()
    bot = await coder(TOOLS_MOUNTS=f"code={tmp_path / 'code'}:rw, papers={tmp_path / 'papers'}")
    for folder, expected in {"papers": "read-only", "..": "outside what", "no": "no folder", "code": "Fixed"}.items():
        (result,) = await bot.use(call("code_agent", job="Fix it.", folder=folder))
        assert expected in result.text
    assert len(bot.channel.questions) == 1
    assert (tmp_path / "code" / "seen.json").exists()


@pytest.mark.parametrize(("command", "expected"), [("no-such-coder", "not installed"), ("'claude", "quotes")])
async def test_a_bad_command_is_reported_before_asking(coder, command, expected):
    bot = await coder(CODE_AGENT_COMMAND=command)
    (result,) = await bot.use(call("code_agent", job="Fix it."))
    assert expected in result.text
    assert not bot.channel.questions


@pytest.mark.parametrize(
    ("job", "expected", "failed"),
    [("crash", "Not logged in", True), ("give up", "error_max_turns", True), ("flood", "Fixed it.", False)],
)
async def test_every_ending_comes_back_short(coder, job, expected, failed):
    (result,) = await (await coder()).use(call("code_agent", job=job))
    assert expected in result.text
    assert result.failed is failed
    assert len(result.text) < 8200


async def test_a_job_that_takes_too_long_is_killed(coder):
    (result,) = await (await coder(CODE_AGENT_TIMEOUT=0.3)).use(call("code_agent", job="hang"))
    assert result.failed
    assert "killed after 0.3 s" in result.text


async def test_stop_kills_its_children_too_and_marks_what_it_wrote(coder, home):
    bot = await coder()
    bot.model.script(call("code_agent", job="hang"))
    await bot.submit("Go.")
    await until((home / "up").exists)
    assert not is_free(home / "held")
    await bot.say("/stop")
    await bot.settle()
    assert await until(lambda: is_free(home / "held"))
    assert await bot.container.outside_files().among([home / "seen.json"])
