"""The mechanism is chosen by trying it."""

import ctypes
import subprocess
import sys

import pytest

from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.sandbox import Job


@pytest.fixture
def broken_bwrap(tmp_path, monkeypatch):
    """As in a default container. Gives the file in which its starts are counted."""
    program = tmp_path / "bwrap"
    program.write_text(f"#!/bin/sh\necho >> {tmp_path}/starts; echo No permissions to create a namespace; exit 1")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return tmp_path / "starts"


async def test_landlock_takes_over_when_bwrap_cannot_make_namespaces(broken_bwrap, folder):
    sandbox = ProcessSandbox()
    if await sandbox.mechanism() is None:
        pytest.skip("Landlock does not work here")
    assert await sandbox.mechanism() == "landlock"
    assert (await sandbox.run(Job("echo ok", folder, 20))).output == "ok\n"
    assert len(broken_bwrap.read_text()) <= 1


async def test_a_named_mechanism_that_fails_is_an_error(broken_bwrap, folder):
    with pytest.raises(GolemError, match="SHELL_SANDBOX is bubblewrap"):
        await ProcessSandbox("bubblewrap").run(Job("touch made", folder, 20, writable=[folder]))
    assert not (folder / "made").exists()


async def test_a_dead_launcher_is_replaced(sh):
    launcher = sh.sandbox._launcher._process
    launcher.kill()
    launcher.wait()
    assert (await sh("echo ok")).output == "ok\n"


def test_construction_starts_and_loads_nothing():
    code = """
import subprocess, sys
from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
subprocess.Popen = None
ProcessSandbox()
print([name for name in sys.modules if "landlock" in name or "sandbox.linux" in name])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_system_call_numbers_agree_with_libseccomp(machine):
    from golemcore.adapters.outbound.sandbox.linux import syscalls

    try:
        resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name_arch
    except OSError:
        pytest.skip("libseccomp is not installed")
    architecture = ctypes.c_uint32(syscalls.AUDIT_ARCHITECTURES[machine])
    theirs = {name: resolve(architecture, name.encode()) for name in syscalls.numbers("x86_64")}
    theirs["fchmodat2"] = 452  # Newer than libseccomp 2.5.4, and the same on both.
    assert syscalls.numbers(machine) == {name: number for name, number in theirs.items() if number >= 0}
