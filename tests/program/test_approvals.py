import asyncio
import json
import os
import re

import pytest
from support.helpers import until


@pytest.fixture
def program(program):
    async def reply(body):
        last = body["messages"][-1]
        return last["content"] if last["role"] == "tool" else ("shell", {"command": "touch made", "write": True})

    program.model.reply = reply
    return program


@pytest.mark.parametrize("verb", ["approve", "reject"])
async def test_another_process_decides_and_the_audit_log_says_who(program, verb):
    chat = await program.start("chat", "make it")
    name = re.search(
        r"approve (\w+)", (await chat.stderr.readuntil(b"approve ") + await chat.stderr.readline()).decode()
    )[1]
    assert [row["id"] for row in json.loads((await program.run("approval", "list", "--json"))[1])] == [name]
    assert (await program.run("approval", verb, name, "--by", "ann", "--note", "her reason"))[0] == 0
    answer, _ = await chat.communicate()
    assert bool(list(program.home.rglob("made"))) == (verb == "approve") == (b"her reason" not in answer)
    assert "by ann (her reason)" in (await program.run("audit"))[1]
    assert await program.run("approval", verb, name) == (1, "", "That question is no longer open.\n")


async def test_the_terminal_asks_inline_and_ignores_what_was_typed_before(program):
    screen, terminal = pytest.importorskip("pty").openpty()
    seen, loop = bytearray(), asyncio.get_running_loop()
    loop.add_reader(screen, lambda: seen.extend(os.read(screen, 4096)))
    program.env["PROMPT_TOOLKIT_NO_CPR"] = "1"
    os.write(screen, b"y\n")
    chat = await program.start("chat", "make it", stdin=terminal, stdout=terminal, stderr=terminal)
    await until(lambda: b"?" in seen.partition(b"[2] Deny")[2])
    os.write(screen, b"perhaps\r")
    await until(lambda: b"Answer with one of" in seen)
    assert not list(program.home.rglob("made"))
    os.write(screen, b"y\r")
    assert await asyncio.wait_for(chat.wait(), 30) == 0
    loop.remove_reader(screen)
    assert list(program.home.rglob("made"))
