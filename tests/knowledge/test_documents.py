"""Adding documents by asking, and from the command line."""

import asyncio
import json
import os
import sys
from pathlib import Path

from aiohttp import web
from scripted_graph import extraction, holding, needs_lightrag
from support.servers import PlainModel

from golemcore.domain.model.questions import APPROVE
from golemcore.domain.model.turn import Turn
from golemcore.testing import call

pytestmark = needs_lightrag

PDF = b"""%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 300 99] /Contents 4 0 R
/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 49>> stream
BT /F 9 Tf 9 9 Td (Tobermory tunes pianos.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
startxref
0
%%EOF
"""


def write(bot, name, text, owner="owner"):
    (file := bot.container.folders().home(Turn.background(owner, "test")) / name).write_text(text, "utf-8")
    return file


async def ask(bot, operation, person="owner", **arguments):
    loading = call("find_tools", query="knowledge")
    return (await bot.use(loading, call("knowledge", operation=operation, **arguments), person=person))[-1]


async def test_a_document_is_added_searched_replaced_and_removed_by_asking(knowing):
    bot = await knowing(RAG_BATCH_WAIT=300)
    write(bot, "club.md", "Okonkwo looks after the beehives.")
    assert "Added club.md" in (await ask(bot, "add", path="club.md")).text
    assert not bot.channel.questions
    await bot.container.knowledge().idle()
    result = await ask(bot, "search", query="Who has the beehives?")
    assert (result.text, result.outside) == ("[club.md] Okonkwo looks after the beehives.", False)
    assert (await ask(bot, "list", "alice")).text == "There are no documents."
    assert "outside what you may reach" in (await ask(bot, "add", "alice", path="../owner/club.md")).text

    write(bot, "club.md", "Nobody does.")
    assert "denied" in (await ask(bot, "add", path="club.md")).text
    assert "denied" in (await ask(bot, "remove", name="club.md")).text
    assert (await ask(bot, "list")).text == "club.md (2030-05-17, 33 characters)"

    bot.always_press(APPROVE)
    assert "Replaced" in (await ask(bot, "add", path="club.md")).text
    assert "Removed" in (await ask(bot, "remove", name="club.md")).text
    assert not holding(bot.workspace / "knowledge", "Okonkwo")
    assert not list((bot.workspace / "outgoing").iterdir())
    assert "no document named" in (await ask(bot, "remove", name="club.md")).text
    assert "needs a `query`" in (await ask(bot, "search")).text


async def test_a_marked_file_and_one_added_after_outside_content_are_outside(knowing):
    bot = await knowing(RAG_BATCH_WAIT=300)
    page = write(bot, "page.txt", "Lindqvist repairs violins.")
    await bot.container.outside_files().mark(Turn.background("owner", "test"), [page])
    await ask(bot, "add", path="page.txt")
    await bot.container.knowledge().idle()
    assert (await ask(bot, "search", query="Who repairs violins?")).outside

    write(bot, "mine.txt", "Okonkwo looks after the beehives.")
    await ask(bot, "add", path="mine.txt")
    assert [document.outside for document in await bot.container.knowledge().documents("owner")] == [True, True]
    assert (await ask(bot, "list")).outside


class Model(PlainModel):
    is_down = False

    async def reply(self, body):
        return web.Response(status=401) if self.is_down else extraction(body["messages"][-1]["content"])


async def test_the_command_line_adds_lists_and_removes(tmp_path, encoder):
    (tmp_path / "piano.pdf").write_bytes(PDF)
    (tmp_path / "page.html").write_text("<p>Lindqvist repairs <b>violins</b>.</p><script>Okonkwo</script>")
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\0\0\0")
    (tmp_path / "empty.txt").write_text(" \n")
    (tmp_path / "late.txt").write_text("Marisol keeps a boat.")
    workspace = tmp_path / "workspace"

    async def memory(*arguments):
        settings = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "HF_HUB_CACHE") if name in os.environ}
        settings["HF_HOME"] = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        settings |= {"HOME": str(tmp_path), "STORAGE_PATH": str(workspace), "RAG_ENABLED": "1", "HF_HUB_OFFLINE": "1"}
        settings |= {"OPENAI_API_KEY": "sk-test-0123456789abcdef", "OPENAI_BASE_URL": f"{model.url}/v1"}
        settings |= {"BOT_ROUTER_DEFAULT_MODEL": "openai/main", "BOT_ROUTER_FAST_MODEL": "openai/fast"}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "golemcore", "memory", *arguments),
            cwd=tmp_path,
            env=settings,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        return process.returncode, out.decode(), err.decode()

    async with Model() as model:
        code, out, err = await memory("add", "piano.pdf", "page.html", "picture.png", "empty.txt", "missing.md")
        assert (code, out.splitlines()) == (1, ["Added piano.pdf.", "Added page.html."])
        assert all(cause in err for cause in ("binary content", "holds no text", "missing.md was not added"))
        assert [body["model"] for body in model.bodies] == ["fast", "fast"]
        assert "vdb_entities.json" in holding(workspace, "Tobermory")
        assert not holding(workspace, "Okonkwo")

        model.is_down = True
        code, _, err = await memory("add", "--outside", "late.txt")
        assert code == 1
        assert "Indexing is not finished" in err

        assert await memory("remove", "piano.pdf") == (0, f"Removed piano.pdf.{os.linesep}", "")
        assert not holding(workspace, "Tobermory")
        listed = json.loads((await memory("documents", "--json"))[1])
        rows = [(row["name"], row["outside"], row["indexed"]) for row in listed]
        assert rows == [("late.txt", True, False), ("page.html", False, True)]
