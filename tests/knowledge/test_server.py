"""LightRAG's real server on loopback, with a scripted model behind it."""

import asyncio
import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
from aiohttp import web
from scripted_graph import add, extraction, found, holding, indexed, texts
from support.helpers import never_answers
from support.servers import Server, free_port

from golemcore.domain.errors import GolemError
from golemcore.domain.model.memory import Erasure, Excerpt, Wording

KEY = "a-key-for-the-test"
BOAT = "Marisol keeps her sailing boat in the harbour of Zanzibar."


class Models(Server):
    def __init__(self, encoder):
        self.encoder, self.completions = encoder, 0

    async def handle(self, request):
        body = await request.json()
        if request.path.endswith("embeddings"):
            rows = enumerate((await self.encoder.encode(body["input"])).tolist())
            return web.json_response({"data": [{"index": index, "embedding": row} for index, row in rows]})
        self.completions += 1
        message = {"role": "assistant", "content": extraction(body["messages"][-1]["content"])}
        return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


class LightRagServer:
    def __init__(self, folder, models):
        self.folder, self.models, self.port = folder, models, free_port()
        self.url, self.storage = f"http://127.0.0.1:{self.port}", folder / "rag_storage"
        self.client = httpx.AsyncClient(base_url=self.url, headers={"X-API-Key": KEY}, trust_env=False)

    async def start(self):
        settings = {"HOST": "127.0.0.1", "PORT": str(self.port), "LIGHTRAG_API_KEY": KEY, "EMBEDDING_DIM": "384"}
        settings |= {"MAX_GLEANING": "0", "PIP_NO_INDEX": "1", "HOME": str(self.folder)}
        for kind in ("LLM", "EMBEDDING"):
            settings |= {f"{kind}_BINDING": "openai", f"{kind}_BINDING_HOST": f"{self.models.url}/v1"}
            settings |= {f"{kind}_BINDING_API_KEY": "unused", f"{kind}_MODEL": "scripted"}
        settings |= {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        with (log := self.folder / "output.txt").open("wb") as output:
            self.process = await asyncio.create_subprocess_exec(
                *(sys.executable, Path(__file__).with_name("lightrag_server.py")),
                cwd=self.folder,
                env=settings,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        async with asyncio.timeout(90):
            while True:
                assert self.process.returncode is None, log.read_text("utf-8")
                try:
                    return await self.client.get("/health")
                except httpx.TransportError:
                    await asyncio.sleep(0.1)

    async def stop(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()


@pytest.fixture
async def server(tmp_path_factory, encoder):
    if not all(map(find_spec, ("lightrag", "jose", "aiofiles"))):
        pytest.skip('LightRAG\'s server is not installed: pip install "lightrag-hku[api]"')
    async with Models(encoder) as models:
        server = LightRagServer(tmp_path_factory.mktemp("lightrag"), models)
        try:
            await server.start()
            yield server
        finally:
            await server.stop()
            await server.client.aclose()


async def test_the_server_holds_the_owners_knowledge_alone_and_forgets_it(knowing, server, extractor):
    theirs = {"text": "Lindqvist repairs violins.", "file_source": "crafts.txt"}
    (await server.client.post("/documents/text", json=theirs)).raise_for_status()
    bot = await knowing(RAG_URL=server.url, RAG_API_KEY=KEY, RAG_BATCH_WAIT=300)
    await bot.say(BOAT)
    await bot.say("Marisol hides the key with Quillfeather.")
    await bot.say("Marisol owes Tobermory some money.", "alice")
    await add(bot, "club.md", "Okonkwo looks after the beehives.")
    bot.clock.advance(seconds=300)
    await indexed(bot)
    await indexed(bot, "test:alice")

    completions = server.models.completions
    assert Excerpt("test:owner, 2030-05-17", f"Person: {BOAT}", False) in await found(bot, "Where is Marisol's boat?")
    assert await found(bot, "Who repairs violins?") == [Excerpt("crafts.txt", theirs["text"], outside=True)]
    assert server.models.completions == completions
    assert await texts(bot, "What about Marisol?", "test:alice") == "Person: Marisol owes Tobermory some money."
    assert not holding(server.storage, "Tobermory")
    assert not extractor.read(BOAT)

    await add(bot, "club.md", "The caretaker looks after the beehives now.")
    await indexed(bot)
    assert await texts(bot, "Who has the beehives?") == "The caretaker looks after the beehives now."
    assert not holding(server.storage, "Okonkwo")

    stranger = await knowing(RAG_URL=server.url, RAG_API_KEY="a-wrong-key")
    with pytest.raises(GolemError, match="check RAG_API_KEY"):
        await stranger.container.knowledge().look_up("owner", "Who has the beehives?", 3000, ())
    await stranger.__aexit__()

    await server.stop()
    forgetting, erasure = bot.container.forgetting(), Erasure("owner", (Wording("Quillfeather"),))
    with pytest.raises(GolemError, match=r"not erased its copy yet.*cannot be reached"):
        await forgetting.erase(erasure)
    await bot.__aexit__()
    moved = await knowing(RAG_ENABLED="false")
    with pytest.raises(GolemError, match="in use earlier still has a copy"):
        await moved.container.forgetting().erase(erasure)
    assert holding(server.storage, "Quillfeather")

    await server.start()
    bot = await knowing(RAG_URL=server.url, RAG_API_KEY=KEY)
    assert (await bot.container.forgetting().erase(erasure)).exchanges == 1
    assert not holding(server.storage, "Quillfeather")
    assert not holding(bot.workspace, "Quillfeather")
    await indexed(bot)
    assert BOAT in await texts(bot, "Where is Marisol's boat?")

    await bot.container.forgetting().erase(Erasure("owner"))
    assert not holding(server.storage, "Marisol")
    assert holding(server.storage, "violins"), "what others put there stays"


async def test_chat_goes_on_while_the_server_is_silent(knowing, caplog):
    silent = Server()
    silent.handle = never_answers
    async with silent:
        bot = await knowing(RAG_URL=silent.url, RAG_TIMEOUT=0.05, RAG_BATCH_WAIT=300)
        await bot.say(BOAT)
        await bot.say("Where is that boat?")
    assert [reply.text for reply in bot.channel.sent] == ["ok", "ok"]
    (line,) = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
    assert "did not answer within 0.05 s" in line
