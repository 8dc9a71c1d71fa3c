import asyncio
import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from tokenizers import Tokenizer

from golemcore.adapters.outbound.llm.local.server import LocalServer
from golemcore.domain.errors import GolemError

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds the child process in /proc")

OWNER = """
import asyncio, pathlib, sys
from golemcore.adapters.outbound.llm.local.server import LocalServer

async def main():
    await LocalServer(pathlib.Path(sys.argv[2])).endpoint(sys.argv[1])
    print("ready", flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""


def client_of(endpoint):
    headers = {"Authorization": f"Bearer {endpoint.api_key}"}
    return httpx.AsyncClient(base_url=endpoint.base_url, headers=headers, timeout=120)


def workers_of(parent):
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return [int(child) for child in children if b"local.worker" in Path(f"/proc/{child}/cmdline").read_bytes()]


async def test_a_cached_model_streams_an_answer_quietly_and_without_the_hub(smallest, filled_cache, hub, capfd):
    server = LocalServer(filled_cache)
    endpoint = await server.endpoint(smallest)
    question = {"role": "user", "content": "What is the capital of France?"}
    request = {"messages": [question], "stream": True, "temperature": 0, "max_tokens": 20}
    async with client_of(endpoint) as client, client.stream("POST", "/chat/completions", json=request) as response:
        chunks = [json.loads(line[6:]) async for line in response.aiter_lines() if line.startswith("data: {")]
    await server.close()

    assert "Paris" in "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks)
    assert (endpoint.window, endpoint.takes_tools) == (8192, False)
    assert hub.requests == []
    assert capfd.readouterr() == ("", "")


def test_two_processes_leave_one_model_and_no_scratch_files(filled_cache):
    files = [path.name for path in filled_cache.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert files == ["model-Q8_0.gguf"]


async def test_the_converted_tokenizer_agrees_with_the_original(server, gguf_file, checkpoint):
    text = "<|im_start|>It's 2027, naïve 世界 🙂\n\n    def f(x): return x**12<|im_end|>"
    endpoint = await server.endpoint(str(gguf_file))
    async with client_of(endpoint) as client:
        response = await client.post(endpoint.base_url.removesuffix("v1") + "tokenize", json={"content": text})

    assert response.json()["tokens"] == Tokenizer.from_file(str(checkpoint / "tokenizer.json")).encode(text).ids


async def test_callers_share_one_server_which_needs_its_key_and_stops_on_close(server, gguf_file):
    first, second = await asyncio.gather(server.endpoint(str(gguf_file)), server.endpoint(str(gguf_file)))
    assert first is second is await server.endpoint(str(gguf_file))
    assert first.base_url.startswith("http://127.0.0.1:")
    assert httpx.post(f"{first.base_url}/chat/completions", json={}).status_code == 401

    await server.close()
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{first.base_url}/models")


@linux_only
async def test_a_crashed_model_is_started_again(server, gguf_file):
    first = await server.endpoint(str(gguf_file))
    (worker,) = workers_of(os.getpid())
    os.kill(worker, signal.SIGKILL)

    async with asyncio.timeout(60):
        while (second := await server.endpoint(str(gguf_file))) is first:
            await asyncio.sleep(0.01)
    async with client_of(second) as client:
        assert (await client.get("/models")).status_code == 200


@linux_only
@pytest.mark.parametrize("stage", ["downloading", "serving"])
def test_the_child_ends_when_its_owner_is_killed(stage, gguf_file, hub, tmp_path):
    hub.repositories["acme/slow"] = {"slow.gguf": b"GGUF"}
    hub.may_finish.clear()
    command = [sys.executable, "-c", OWNER, gguf_file if stage == "serving" else "acme/slow", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as owner:
        try:
            assert owner.stdout.readline() if stage == "serving" else hub.downloading.wait(60)
            (worker,) = workers_of(owner.pid)
            exit_notice = os.pidfd_open(worker)
        finally:
            owner.kill()

    assert select.select([exit_notice], [], [], 60)[0]
    os.close(exit_notice)


async def test_a_caller_that_gives_up_does_not_stop_the_download(server, gguf_file, hub):
    hub.repositories["acme/chat"] = {"chat-Q2_K.gguf": b"", "chat-Q8_0.gguf": gguf_file.read_bytes()}
    hub.may_finish.clear()
    impatient = asyncio.create_task(server.endpoint("acme/chat"))
    await asyncio.to_thread(hub.downloading.wait, 60)
    impatient.cancel()
    hub.may_finish.set()

    assert (await server.endpoint("acme/chat")).window == 8192
    assert hub.downloads == ["chat-Q8_0.gguf"]


async def test_closing_interrupts_a_download_and_the_next_start_fetches_afresh(server, gguf_file, hub, tmp_path):
    hub.repositories["acme/chat"] = {"chat.gguf": gguf_file.read_bytes()}
    hub.may_finish.clear()
    waiting = asyncio.create_task(server.endpoint("acme/chat"))
    await asyncio.to_thread(hub.downloading.wait, 60)
    await server.close()
    with pytest.raises(GolemError, match="shut down"):
        await waiting

    hub.may_finish.set()
    await server.endpoint("acme/chat")
    assert not list(tmp_path.rglob("*.partial"))


def test_importing_loads_no_heavy_library():
    code = "import sys, golemcore.adapters.outbound.llm.local.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "xllamacpp", "gguf", "huggingface_hub"}.intersection(modules)
