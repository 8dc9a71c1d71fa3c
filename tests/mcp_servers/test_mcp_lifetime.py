import asyncio
import logging
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from mcp_kit import tool
from support.helpers import until

from golemcore.adapters.outbound.mcp import connection
from golemcore.adapters.outbound.mcp.transports import in_job_object
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.mcp import McpServer


def test_the_sdk_is_not_loaded_until_it_is_needed():
    program = "import sys, golemcore.container as c; c.McpConnections(); print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


async def test_racing_callers_share_one_process_in_a_group_of_its_own(client, scripted):
    demo = scripted()
    servers = [replace(demo.server(), name=f"alias{n}") for n in range(30)]
    results = await asyncio.gather(*(client.call(server, "echo", {"n": n}) for n, server in enumerate(servers)))
    assert [result.text for result in results] == [f'echo got {{"n": {n}}}' for n in range(30)]
    (pid,) = map(int, demo.noted("start"))
    assert os.getpgid(pid) == pid
    assert len(demo.noted("list")) == 1


async def test_an_idle_server_stops_with_its_children_and_only_a_call_starts_it_again(client, scripted):
    demo = scripted(child=True)
    server = demo.server(idle_timeout=0.05)
    tools = await client.tools(server)
    await until(lambda: not demo.alive)
    assert demo.noted("eof")
    assert await client.tools(server) == tools
    assert len(demo.noted("start")) == 1
    await client.call(server, "echo", {})
    assert len(demo.noted("start")) == len(demo.noted("list")) == 2


async def test_a_server_at_work_is_not_idle(client, scripted, tmp_path):
    busy, idle = scripted("busy"), scripted("idle")
    work = asyncio.create_task(client.call(busy.server(idle_timeout=0.01), "echo", {"wait_for": str(tmp_path / "go")}))
    await until(lambda: busy.noted("call"))
    await client.tools(idle.server(idle_timeout=0.02))
    await until(lambda: not idle.alive)
    (tmp_path / "go").touch()
    assert not (await work).failed


async def test_closing_goes_from_stdin_to_term_to_kill_and_frees_the_callers(client, scripted):
    stubborn, hung, starting = scripted(stubborn=True, child=True), scripted("hung"), scripted("slow", at_start="hang")
    await client.tools(stubborn.server())
    calling = asyncio.create_task(client.call(hung.server(), "echo", {"misbehave": "hang"}))
    listing = asyncio.create_task(client.tools(starting.server()))
    await until(lambda: hung.noted("call") and starting.noted("start"))
    await client.close()
    assert [event for event, _ in stubborn.events[-2:]] == ["eof", "term"]
    assert stubborn.alive + hung.alive + starting.alive == []
    for caller in (calling, listing, client.call(stubborn.server(), "echo", {})):
        with pytest.raises(ToolError, match="was stopped"):
            await caller
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_cancelled_caller_harms_nobody(client, scripted, tmp_path):
    demo = scripted()
    for event in ("start", "call"):
        caller = asyncio.create_task(client.call(demo.server(), "echo", {"wait_for": str(tmp_path / "go")}))
        await until(lambda event=event: demo.noted(event))
        caller.cancel()
        with pytest.raises(asyncio.CancelledError):
            await caller
    (tmp_path / "go").touch()
    assert (await client.call(demo.server(), "echo", {})).text == "echo got {}"
    assert len(demo.noted("start")) == 1


@pytest.mark.parametrize(("fault", "cause"), [("die", "exited"), ("flood", "over 32 MB"), ("babble", "not MCP")])
async def test_a_fault_costs_one_call_which_is_not_repeated(client, scripted, fault, cause):
    demo, other = scripted(child=fault == "die"), scripted("other")
    await client.tools(other.server())
    with pytest.raises(ToolError, match=f"server demo .*{cause}.* may have had its effect"):
        await client.call(demo.server(), "pay", {"misbehave": fault})
    for each in (demo, other):
        assert not (await client.call(each.server(), "echo", {})).failed
    assert demo.noted("call") == ["pay", "echo"]
    assert demo.alive == demo.noted("start")[1:] + demo.noted("child")[1:]
    assert len(other.noted("start")) == 1


@pytest.mark.parametrize("fault", ["hang", "chatter"])
async def test_a_hung_server_is_replaced(client, scripted, fault):
    demo = scripted()
    server = demo.server(call_timeout=1, startup_timeout=2)
    with pytest.raises(ToolError, match="did not answer within 1 s"):
        await client.call(server, "pay", {"misbehave": fault})
    assert not (await client.call(server, "echo", {})).failed
    assert demo.noted("call") == ["pay", "echo"]
    assert demo.alive == demo.noted("start")[1:]


async def test_a_server_that_was_only_slow_keeps_its_state(client, scripted, tmp_path):
    demo = scripted()
    server = demo.server(call_timeout=0.5)
    with pytest.raises(ToolError, match="did not answer"):
        await client.call(server, "echo", {"wait_for": str(tmp_path / "go")})
    (tmp_path / "go").touch()
    assert (await client.call(server, "echo", {})).text == "echo got {}"
    assert len(demo.noted("start")) == 1


async def test_a_start_that_hangs_is_ended(client, scripted):
    demo = scripted(at_start="hang")
    with pytest.raises(ToolError, match=r"did not start within 0\.2 s"):
        await client.tools(demo.server(startup_timeout=0.2))
    await until(lambda: not demo.alive)


async def test_failed_starts_are_spaced_out_and_stderr_goes_to_the_log_alone(client, scripted, stopwatch, caplog):
    demo = scripted(at_start="die")
    for starts, pause in enumerate([2, 4, 8, 16, 32, 60, 60], 1):
        errors = await asyncio.gather(*(client.tools(demo.server()) for _ in range(3)), return_exceptions=True)
        assert f"The MCP server demo exited, and can be tried again in {pause} s." in map(str, errors)
        assert "fire" not in str(errors)
        assert len(demo.noted("start")) == starts
        stopwatch.seconds += pause
    demo.mend()
    assert await client.tools(demo.server())
    assert "the database is on fire" in caplog.text


async def test_a_missing_program_is_named_in_the_log(client, caplog, tmp_path):
    with pytest.raises(ToolError, match="its program was not found"):
        await client.tools(McpServer("demo", (str(tmp_path / "absent"),)))
    await until(lambda: "absent" in caplog.text)


async def test_stray_output_is_skipped_in_silence(client, scripted, capfd, caplog):
    result = await client.call(scripted(at_start="mutter").server(), "echo", {"misbehave": "mutter"})
    assert result.text.startswith("echo got")
    assert capfd.readouterr() == ("", "")
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_a_changed_list_is_read_again(client, scripted):
    server = scripted(tools=[tool("first")]).server()
    await client.call(server, "first", {"add_tool": "second"})
    assert [found.name for found in await client.tools(server)] == ["first", "second"]


async def test_the_transport_for_windows_calls_and_keeps_stderr(client, scripted, monkeypatch, caplog):
    monkeypatch.setattr(connection, "over_stdio", lambda server, on_stderr, _: in_job_object(server, on_stderr))
    server = scripted().server()
    assert (await client.call(server, "echo", {})).text == "echo got {}"
    with pytest.raises(ToolError, match="closed the connection"):
        await client.call(server, "echo", {"misbehave": "die"})
    await until(lambda: "the database is on fire" in caplog.text)
