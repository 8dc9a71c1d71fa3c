"""The real library. Loading it takes seconds, so each test follows one story through."""

import json
import logging

from scripted_graph import add, found, holding, indexed, needs_lightrag, texts
from support.helpers import never_answers, until

from golemcore.adapters.outbound.knowledge import base
from golemcore.domain.errors import ModelError
from golemcore.domain.model.memory import Erasure, Excerpt, Wording

pytestmark = needs_lightrag

BOAT = "Marisol keeps her sailing boat in the harbour of Zanzibar."
BEES = "Okonkwo looks after forty beehives behind the school."


class Renamed:
    name = "another encoder"

    def __init__(self, encoder):
        self._encoder = encoder

    async def encode(self, texts):
        return (await self._encoder.encode(texts))[:, :256]

    async def close(self):
        await self._encoder.close()


async def forget(bot, words):
    forgetting = bot.container.forgetting()
    await forgetting.erase(await forgetting.of_words("owner", words))


async def test_exchanges_and_documents_are_found_with_their_source(knowing, extractor, tmp_path, monkeypatch, capfd):
    (current := tmp_path / "current").mkdir()
    (current / ".env").write_text("ENTITY_TYPES=this would stop LightRAG\n")
    monkeypatch.chdir(current)
    bot = await knowing(BOT_MEMORY_RECALL_CHARACTERS=0)
    await bot.say(BOAT)
    await add(bot, "club.md", f"{BEES}\n\nZanzibar closes its port each April.\n\nThe kettle is descaled on Fridays.")
    await add(bot, "page.txt", "Lindqvist repairs violins.", outside=True)
    await add(bot, "дом.txt", "Марина хранит лодку в гавани.\n\n王伟的猫叫做小白。")
    await indexed(bot)
    calls = len(bot.model.requests)

    boat = await found(bot, "Where does Marisol keep her boat?")
    assert boat[0] == Excerpt("test:owner, 2030-05-17", f"Person: {BOAT}", outside=False)
    assert Excerpt("club.md", "Zanzibar closes its port each April.", False) in boat, "the graph links the two names"
    assert await found(bot, "Who has the beehives?") == [Excerpt("club.md", BEES, False)]
    assert await found(bot, "Who repairs violins?") == [Excerpt("page.txt", "Lindqvist repairs violins.", True)]
    assert await found(bot, "How do I reverse a list in Python?") == []
    assert await texts(bot, "Где Марина хранит лодку?") == "Марина хранит лодку в гавани."
    assert await texts(bot, "王伟的猫叫什么？") == "王伟的猫叫做小白。"
    assert await found(bot, "Как приготовить борщ?") == []
    assert await found(bot, "?") == []
    assert boat[0] not in await found(bot, "Where does Marisol keep her boat?", in_view=range(100))
    (short,) = await found(bot, "Who has the beehives?", budget=40)
    assert len(f"[{short.source}] {short.text}") <= 40
    assert len(bot.model.requests) == calls

    await bot.say("Who has the beehives?", chat="other")
    await bot.say("Who repairs violins?", chat="other")
    assert f"[club.md] {BEES}" in bot.model.seen
    assert "page.txt" not in bot.model.seen

    await add(bot, "club.md", "Tobermory looks after the beehives now.")
    await indexed(bot)
    assert "Tobermory" in (bees := await texts(bot, "Who has the beehives?"))
    assert "Okonkwo" not in bees
    assert not holding(bot.workspace / "knowledge", "Okonkwo")
    assert extractor.read(BOAT) == 1
    spent = await bot.container.ledger().totals(by="system")
    assert "knowledge" in [row.label for row in spent]
    assert [file.name for file in current.iterdir()] == [".env"]
    assert capfd.readouterr() == ("", "")


async def test_people_are_kept_apart_and_forgotten_alone(knowing, monkeypatch):
    monkeypatch.setattr(base, "MOST_LOADED", 1)
    bot = await knowing()
    await bot.say(BOAT)
    await bot.say("Marisol owes Quillfeather some money.", "alice")
    await indexed(bot)

    assert await texts(bot, "What about Marisol?") == f"Person: {BOAT}"
    assert await texts(bot, "What about Marisol?", "test:alice") == "Person: Marisol owes Quillfeather some money."
    assert await found(bot, "What about Marisol?", "test:family") == []
    assert not holding(bot.workspace / "knowledge" / "owner", "Quillfeather")

    await bot.container.forgetting().erase(Erasure("test:alice"))
    assert not holding(bot.workspace, "Quillfeather")
    assert await texts(bot, "What about Marisol?") == f"Person: {BOAT}"


async def test_forgetting_beside_a_running_assistant_leaves_no_bytes(knowing, extractor):
    server = await knowing(RAG_BATCH_WAIT=300)
    await server.say(BOAT)
    await server.say("Marisol hides the key with Quillfeather.")
    await add(server, "club.md", f"{BEES}\n\nAsk Quillfeather about Marisol.")
    await add(server, "port.md", "Marisol pays Tobermory for the mooring.")
    server.clock.advance(seconds=300)
    await indexed(server)
    assert len(holding(server.workspace / "knowledge", "Quillfeather")) > 5

    server.model.summariser = never_answers
    await add(server, "slow.md", "Lindqvist repairs violins.")
    asked = len(server.model.requests)
    server.container.knowledge().catch_up("owner")
    await until(lambda: len(server.model.requests) > asked)
    server.model.summariser = extractor

    command = await knowing()
    await forget(command, "Quillfeather")
    await command.__aexit__()
    assert not holding(server.workspace, "Quillfeather")

    await indexed(server)
    assert not holding(server.workspace, "Quillfeather")
    assert BOAT in await texts(server, "Where does Marisol keep her boat?")
    assert await texts(server, "Who has the beehives?") == BEES
    assert await texts(server, "Who repairs violins?") == "Lindqvist repairs violins."
    assert extractor.read("mooring") == 1

    turned_off = await knowing(RAG_ENABLED="false")
    await turned_off.container.knowledge().forget(Erasure("owner", (Wording("beehives"),)), [])
    assert not holding(server.workspace, "Okonkwo")
    assert not turned_off.model.requests


async def test_a_failed_batch_is_retried_and_survives_a_restart(knowing, extractor):
    bot = await knowing()
    bot.model.summariser = ModelError("The model is down.")
    await bot.say(BOAT)
    await until(lambda: bot.clock.slept[:3] == [1, 2, 4], 60)

    await bot.restart()
    bot.model.summariser = extractor
    await indexed(bot)
    await indexed(bot)
    assert extractor.read(BOAT) == 1
    assert await texts(bot, "Where is the boat of Marisol?") == f"Person: {BOAT}"
    assert len(json.loads((bot.workspace / "knowledge/owner/graph/kv_store_full_docs.json").read_bytes())) == 1


async def test_it_is_rebuilt_at_no_cost_after_damage_or_a_change_of_encoder(knowing, extractor, encoder, caplog):
    bot = await knowing()
    await bot.say(BOAT)
    await add(bot, "club.md", BEES)
    await indexed(bot)
    folder = bot.workspace / "knowledge" / "owner"

    (folder / "graph" / "vdb_entities.json").write_text('{"data": [')
    assert await found(bot, "Who has the beehives?") == []
    await bot.container.knowledge().idle()
    assert await texts(bot, "Who has the beehives?") == BEES
    await bot.__aexit__()

    bot = await knowing(encoder=Renamed(encoder))
    await indexed(bot)
    assert BOAT in await texts(bot, "Where does Marisol keep her boat?")
    seal = json.loads((folder / "seal.json").read_bytes())
    assert (seal["encoder"], seal["dimension"]) == ("another encoder", 256)
    assert len(extractor.prompts) == 2
    await bot.__aexit__()

    caplog.clear()
    hasty = await knowing(encoder=Renamed(encoder), RAG_TIMEOUT=0.001)
    assert await found(hasty, "Who has the beehives?") == await found(hasty, "Who has the beehives?") == []
    (line,) = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
    assert "may still be loading" in line
