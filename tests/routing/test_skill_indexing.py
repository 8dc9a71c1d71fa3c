import asyncio
import logging
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from support.helpers import until

from golemcore.adapters.outbound.embedding.cache import DAY, UNUSED_DAYS, VectorFile
from golemcore.domain.errors import GolemError
from golemcore.routing.indexer import FEW_TEXTS
from golemcore.routing.space import unit

CLEAR = "What hydration should my sourdough bread starter have?"
ROW = np.arange(4, dtype=np.float32)


def add_many(bench):
    for number in range(FEW_TEXTS):
        bench.add(f"form-{number}", f"Form {number}")


async def test_a_restart_embeds_nothing_and_an_edit_embeds_one_skill(bench):
    bench.teach("The levain smells odd", "sourdough")
    bench.teach("The crumb is dense", "sourdough")
    before = await bench.search(CLEAR)
    await bench.restart()
    assert await bench.search(CLEAR) == before
    assert bench.encoder.embedded == []
    bench.add("taxes", "Pruning roses")
    assert await bench.sure_of("When should I prune my roses?") == "taxes"
    assert sorted(bench.encoder.embedded) == ["Pruning roses", "taxes: Pruning roses"]


async def test_another_encoder_embeds_afresh(bench):
    await bench.search(CLEAR)
    await bench.restart()
    bench.encoder.name = "another"
    await bench.search(CLEAR)
    assert "Filing an income tax return and deductions" in bench.encoder.embedded


async def test_vectors_that_change_size_under_the_same_name_are_rebuilt(bench):
    bench.teach("The levain smells odd", "sourdough")
    await bench.search(CLEAR)
    bench.encoder.distort = lambda rows: unit(rows[:, :256])
    assert await bench.sure_of(CLEAR) == "sourdough"


async def test_a_large_library_is_searched_by_words_until_it_is_indexed(bench, caplog, monkeypatch):
    monkeypatch.setattr("golemcore.routing.indexer.LOG_EVERY", -1)
    caplog.set_level(logging.INFO, "golemcore")
    await bench.search(CLEAR)
    add_many(bench)
    bench.encoder.may_work.clear()
    async with asyncio.timeout(20):
        search = await bench.search(CLEAR)
    assert (search.candidates[0].name, search.sure) == ("sourdough", False)

    bench.encoder.may_work.set()
    reports = []
    await bench.index.ready("ann", lambda done, total: reports.append((done, total)))
    assert reports[-1] == (FEW_TEXTS + 2, FEW_TEXTS + 2)
    assert f"Indexing skills: 100 of {FEW_TEXTS + 2}" in caplog.text
    assert await bench.sure_of(CLEAR) == "sourdough"


async def test_a_cancelled_search_loses_no_work(bench):
    await bench.search(CLEAR)
    bench.add("roses", "Pruning roses")
    bench.encoder.may_work.clear()
    search = asyncio.create_task(bench.search(CLEAR))
    await until(lambda: bench.encoder.waiting)
    search.cancel()
    bench.encoder.may_work.set()
    await until(lambda: "Pruning roses" in bench.encoder.embedded)
    assert await bench.sure_of("When should I prune my roses?") == "roses"
    assert bench.encoder.embedded.count("Pruning roses") == 1


async def test_searches_at_once_share_the_work(bench):
    assert await asyncio.gather(*(bench.sure_of(CLEAR) for _ in range(5))) == ["sourdough"] * 5
    assert len(bench.encoder.embedded) == len(set(bench.encoder.embedded))


async def test_a_failing_encoder_leaves_candidates_by_words_until_it_recovers(bench, caplog, monkeypatch):
    monkeypatch.setattr("golemcore.routing.index.RETRY_AFTER", 0)
    bench.encoder.error = GolemError("The model is away.")
    search = await bench.search(CLEAR)
    assert (search.candidates[0].name, search.sure) == ("sourdough", False)
    assert "The model is away." in caplog.text
    with pytest.raises(GolemError, match="away"):
        await bench.index.ready("ann", print)
    bench.encoder.error = None
    assert await bench.sure_of(CLEAR) == "sourdough"


async def test_a_stuck_encoder_leaves_candidates_by_words(bench, monkeypatch):
    monkeypatch.setattr("golemcore.routing.index.PATIENCE", 0.01)
    bench.encoder.may_work.clear()
    search = await bench.search(CLEAR)
    assert (search.candidates[0].name, search.sure) == ("sourdough", False)


async def test_the_file_holds_no_text(bench):
    await bench.search(CLEAR)
    await bench.close()
    stored = b"".join(path.read_bytes() for path in bench.folder.glob("vectors.db*"))
    assert stored
    assert b"ourdough" not in stored


@pytest.mark.parametrize("damage", [lambda data: b"rubbish" * 999, lambda data: data[: len(data) // 2]])
async def test_a_damaged_file_is_rebuilt(bench, damage):
    await bench.search(CLEAR)
    await bench.restart()
    path = bench.folder / "vectors.db"
    path.write_bytes(damage(path.read_bytes()))
    assert await bench.sure_of(CLEAR) == "sourdough"
    await bench.restart()
    await bench.search(CLEAR)
    assert bench.encoder.embedded == []


async def test_a_damaged_vector_is_missing(bench):
    await bench.vectors.put("model", {"text": ROW})
    with closing(sqlite3.connect(bench.folder / "vectors.db")) as db, db:
        db.execute("UPDATE vectors SET vector = zeroblob(16)")
    assert await bench.vectors.get("model", ["text"]) == {}


async def test_search_works_where_nothing_can_be_stored(bench):
    (bench.folder / "vectors.db").mkdir()
    assert await bench.sure_of(CLEAR) == "sourdough"


async def test_the_file_is_shared(bench):
    other = VectorFile(bench.folder)
    await asyncio.gather(other.put("model", {"a": ROW}), bench.vectors.put("model", {"b": ROW}))
    assert (await other.get("model", ["a", "b"])).keys() == {"a", "b"}
    await other.close()


async def test_unused_vectors_are_pruned(tmp_path):
    first, later, last = (VectorFile(tmp_path, lambda day=day: day * DAY) for day in (0, *[UNUSED_DAYS + 1] * 2))
    await first.put("model", {"used": ROW, "unused": ROW})
    await first.close()
    await later.get("model", ["used"])
    await later.close()
    assert (await last.get("model", ["used", "unused"])).keys() == {"used"}
    await last.close()


def test_importing_the_search_loads_no_heavy_library():
    code = (
        "import sys, golemcore.routing.index, golemcore.adapters.outbound.embedding.choice,"
        "golemcore.adapters.outbound.embedding.cache; print({'numpy', 'onnxruntime', 'httpx'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
