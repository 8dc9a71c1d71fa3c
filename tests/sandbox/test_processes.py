"""A job cannot reach other processes, and none of its own outlives it."""

import asyncio
import ctypes
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox_kit import Sleeper, until

SERVER = """
import asyncio, pathlib, sys
from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
from golemcore.domain.ports.sandbox import Job
folder = pathlib.Path(sys.argv[2])
asyncio.run(ProcessSandbox(sys.argv[1]).run(Job(sys.argv[3], folder, 30, writable=[folder])))
"""


def scatter(sleeper: Sleeper) -> str:
    """Start three that hold the output pipe: a child, one in a session of its own, and an orphan in another."""
    return f"{sleeper} & setsid {sleeper} & (trap '' TERM HUP; setsid {sleeper} &); "


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "30"], env={"TOKEN": "SECRET"}) as process:
        yield process
        process.kill()


async def test_other_processes_are_out_of_reach(sh, bystander):
    pid = bystander.pid
    attempts = [
        *(f"open('/proc/{pid}/{file}').read()" for file in ("environ", "cmdline")),
        f"os.kill({pid}, signal.SIGTERM)",
        f"signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGTERM)",
        f"checked(libc.ptrace(0x4206, {pid}, 0, 0))",  # PTRACE_SEIZE
        f"resource.prlimit({pid}, resource.RLIMIT_NOFILE, (1, 1))",
        f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        f"os.sched_setaffinity({pid}, os.sched_getaffinity(0))",
    ]
    assert await sh.manages(*attempts) == []
    assert bystander.poll() is None


async def test_shared_memory_is_out_of_reach(sh):
    libc = ctypes.CDLL(None)
    segment = libc.shmget(0, 4096, 0o600)
    if segment < 0:
        pytest.skip("the kernel has no System V shared memory")
    assert await sh.manages(f"checked(libc.shmctl({segment}, 0, None))") == []  # IPC_RMID
    assert libc.shmctl(segment, 0, None) == 0


async def test_the_job_can_signal_its_own_processes(sh):
    result = await sh("sleep 30 & kill $!; wait $!; echo $?; timeout 0.01 nice sleep 30; echo $?")
    assert result.output.split()[-2:] == ["143", "124"]


async def test_the_job_holds_no_descriptor_of_ours(sh):
    assert await sh.manages(*(f"os.fstat({number})" for number in range(3, 30))) == []


async def test_nothing_outlives_a_normal_exit(sh):
    sleeper = Sleeper()
    running = asyncio.create_task(sh(scatter(sleeper) + "until test -e go; do sleep 0.01; done; echo over"))
    await until(lambda: sleeper.count() == 3)
    (sh.folder / "go").touch()
    result = await running
    assert (result.output, result.timed_out, sleeper.count()) == ("over\n", False, 0)


async def test_nothing_outlives_a_timeout(sh):
    sleeper = Sleeper()
    result = await sh(scatter(sleeper) + "echo started; wait", timeout=0.5)
    assert (result.output, result.exit_code, result.timed_out, sleeper.count()) == ("started\n", 137, True, 0)


async def test_nothing_outlives_a_cancellation(sh):
    sleeper = Sleeper()
    running = asyncio.create_task(sh(scatter(sleeper) + "wait"))
    await until(lambda: sleeper.count() == 3)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert sleeper.count() == 0


async def test_nothing_outlives_a_killed_server(sh):
    sleeper = Sleeper()
    script = 'touch "$TMPDIR/left-behind"; echo "$TMPDIR/left-behind" > scratch; ' + scatter(sleeper) + "wait"
    with subprocess.Popen([sys.executable, "-c", SERVER, sh.mechanism, sh.folder, script]) as server:
        try:
            await until(lambda: sleeper.count() == 3)
        finally:
            server.kill()
    left = Path((sh.folder / "scratch").read_text().strip())
    await until(lambda: sleeper.count() == 0 and not left.exists())


async def test_jobs_run_side_by_side_and_apart(sh):
    meet = 'touch "$TMPDIR/{0}.mark" {0}; until test -e {1}; do sleep 0.01; done; cd "$TMPDIR"; ls *.mark'
    results = await asyncio.gather(sh(meet.format("a", "b"), write=True), sh(meet.format("b", "a"), write=True))
    assert [result.output for result in results] == ["a.mark\n", "b.mark\n"]
