"""One real model, converted once, and a model hub on loopback for everything that the real one cannot show."""

import asyncio
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

from golemcore.adapters.outbound.llm.local.server import LocalServer

COMMIT = "0" * 40


@pytest.fixture(autouse=True, scope="session")
def local_extra():
    if not (find_spec("xllamacpp") and find_spec("gguf")):
        pytest.skip("the extra `local` is not installed")


@pytest.fixture(scope="session")
def smallest():
    return "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def checkpoint(smallest):
    """The model as published. It stays in the hub's own cache, from which later runs copy it."""
    from huggingface_hub import model_info, snapshot_download

    try:
        model_info(smallest, timeout=10)
        return Path(snapshot_download(smallest, allow_patterns=["config.json", "tokenizer*.json", "*.safetensors"]))
    except Exception as error:
        pytest.skip(f"the model hub is out of reach: {type(error).__name__}")


@pytest.fixture(scope="session")
def filled_cache(smallest, checkpoint, tmp_path_factory):
    """Filled by two processes at once, as when a chat and a server start together."""
    cache = tmp_path_factory.mktemp("models")

    async def fill():
        servers = [LocalServer(cache), LocalServer(cache)]
        try:
            await asyncio.gather(*(server.endpoint(smallest) for server in servers))
        finally:
            await asyncio.gather(*(server.close() for server in servers))

    asyncio.run(fill())
    return cache


@pytest.fixture(scope="session")
def gguf_file(filled_cache):
    (file,) = filled_cache.rglob("*.gguf")
    return file


@pytest.fixture
async def server(tmp_path):
    server = LocalServer(tmp_path / "models")
    yield server
    await server.close()


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubRequest)
        self.repositories: dict[str, dict[str, bytes]] = {}
        self.requests: list[str] = []
        self.downloads: list[str] = []
        self.downloading = threading.Event()
        self.may_finish = threading.Event()
        self.may_finish.set()


class HubRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        repository, _, file = self.path.removeprefix("/api/models").strip("/").partition(f"/resolve/{COMMIT}/")
        files = self.server.repositories.get(repository)
        if files is None:
            self.reply(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif file:
            if self.command == "GET":
                self.server.downloads.append(file)
                self.server.downloading.set()
                self.server.may_finish.wait()
            self.reply(200, files[file], {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(file.encode()).hexdigest()})
        else:
            listing = {"id": repository, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            self.reply(200, json.dumps(listing).encode(), {})

    do_HEAD = do_GET  # noqa: N815

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield hub
        hub.may_finish.set()
        hub.shutdown()
