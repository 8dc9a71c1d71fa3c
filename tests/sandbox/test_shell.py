"""Everyday commands work, in a clean environment."""

import asyncio
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from sandbox_kit import Sleeper, system_program, until

from golemcore.adapters.outbound.sandbox import plan
from golemcore.domain.errors import GolemError


async def test_pipes_substitutions_and_heredocs_work_when_read_only(sh):
    script = """
        echo $((6 * 7)) $(echo inner) | cat
        diff <(echo a) <(echo a) && echo same > /dev/stderr
        seq 50000 | sort -S 64K -rn | sed -n 1p
        wc -l <<END\n$(seq 50000)\nEND
        printf '\\xff'; exit 3
    """
    result = await sh(script)
    assert (result.exit_code, result.output) == (3, "42 inner\nsame\n50000\n50000\n\ufffd")


@pytest.mark.parametrize(
    "script",
    [
        'python3 -c \'import subprocess; subprocess.run(["echo", "ok"])\'',
        'node -e \'console.log(require("child_process").execSync("echo ok").toString().trim())\'',
        "git init -qb ok && touch a && git add a && git -c user.name=a -c user.email=a@b commit -qm a && git branch",
        "tar cf t --files-from /dev/null && cp -a t u && tar cf v u && tar xf v && sed -i 1d u && echo ok",
    ],
    ids=lambda script: script.split()[0],
)
async def test_everyday_programs_run(sh, script):
    system_program(script.split()[0])
    result = await sh(script, write=True)
    assert (result.exit_code, result.output.strip("* \n")) == (0, "ok")


async def test_sh_stands_in_for_a_missing_bash(sh, monkeypatch):
    (sh.folder / "sh").symlink_to(system_program("sh"))
    monkeypatch.setattr(plan, "SYSTEM_PATH", [str(sh.folder)])
    assert (await sh("echo $0")).output == f"{sh.folder}/sh\n"


async def test_there_is_no_input_and_no_terminal(sh):
    result = await sh("cat; read line || echo empty; (: < /dev/tty) 2> /dev/null || echo detached")
    assert result.output == "empty\ndetached\n"


async def test_the_environment_is_allow_listed_and_no_profile_is_read(sh, monkeypatch):
    monkeypatch.setenv("API_KEY", "SECRET")
    for profile in (".bashrc", ".bash_profile", ".profile"):
        (sh.folder / profile).write_text("echo SECRET")
    result = await sh("env", environment={"GIVEN": "a b"})
    assert {"GIVEN=a b", f"HOME={sh.folder}", f"PWD={sh.folder}"} <= set(result.output.splitlines())
    assert "SECRET" not in result.output


async def test_environment_values_are_on_no_command_line(sh):
    value, sleeper = str(uuid.uuid4()), Sleeper()
    running = asyncio.create_task(sh(f"{sleeper}; true", environment={"TOKEN": value}))
    await until(sleeper.count)
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            assert value.encode() not in cmdline.read_bytes()
    running.cancel()
    await asyncio.wait([running])


async def test_death_by_a_signal_is_reported_as_shells_do(sh):
    assert (await sh("kill -TERM $$")).exit_code == 143


async def test_bad_input_is_explained(sh):
    with pytest.raises(GolemError, match="NUL"):
        await sh("true", environment={"TOKEN": "a\0--bind"})
    with pytest.raises(GolemError, match="variable"):
        await sh("true", environment={"A=B": "c"})
    with pytest.raises(GolemError, match="128 KB"):
        await sh("#" * 200_000)
    sh.folder.rmdir()
    with pytest.raises(GolemError, match="does not exist"):
        await sh("true")
