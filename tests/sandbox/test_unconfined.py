"""Where nothing confines a job, it still gets the clean environment, the timeout and the bounds."""

import asyncio
import sys
from pathlib import Path

import pytest
from sandbox_kit import Shell, Sleeper, until

from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
from golemcore.domain.errors import GolemError

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")


@pytest.fixture
def sh(folder, monkeypatch):
    async def nothing_works(self, mechanism):
        return "switched off"

    monkeypatch.setattr(ProcessSandbox, "_probe", nothing_works)
    return Shell("auto", ProcessSandbox(), folder)


async def test_it_says_so_and_runs_in_a_clean_environment(sh, monkeypatch):
    monkeypatch.setenv("API_KEY", "SECRET")
    assert await sh.sandbox.mechanism() is None
    result = await sh('cat; echo "$API_KEY$GIVEN" >&2; touch "$TMPDIR/a" && echo "$TMPDIR"', environment={"GIVEN": "x"})
    given, scratch = result.output.splitlines()
    assert (result.exit_code, given, Path(scratch).exists()) == (0, "x", False)


async def test_output_is_bounded(sh):
    result = await sh.having(output_bytes=10)("echo head; head -c 5000000 /dev/zero; echo tail; exit 4")
    assert (result.exit_code, result.output) == (4, "head\n\n[... 5,000,000 bytes left out ...]\ntail\n")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no resource limits")
async def test_file_size_is_capped(sh):
    await sh.having(file_mb=1)("head -c 3000000 /dev/zero > big")
    assert (sh.folder / "big").stat().st_size == 2**20


@needs_proc
@pytest.mark.parametrize(("ending", "timeout", "timed_out"), [("wait", 0.2, True), ("exit", 20, False)])
async def test_the_process_group_is_killed(sh, ending, timeout, timed_out):
    sleeper = Sleeper()
    result = await sh(f"{sleeper} & {ending}", timeout=timeout)
    assert (result.timed_out, sleeper.count()) == (timed_out, 0)


@needs_proc
async def test_cancelling_kills_the_process_group(sh):
    sleeper = Sleeper()
    running = asyncio.create_task(sh(f"{sleeper} & wait"))
    await until(sleeper.count)
    running.cancel()
    await asyncio.wait([running])
    assert sleeper.count() == 0


@needs_proc
async def test_a_child_that_keeps_the_pipe_does_not_keep_the_result(sh):
    holder = "touch left; for n in $(seq 200); do test -e go && break; sleep 0.05; done; echo late"
    result = await sh(f"setsid sh -c '{holder}' & until test -e left; do sleep 0.01; done; echo early")
    (sh.folder / "go").touch()
    assert result.output == "early\n"


async def test_a_list_of_programs_is_refused_rather_than_ignored(sh):
    with pytest.raises(GolemError, match="needs Landlock"):
        await sh("ls", programs=["ls"])
