"""The process that runs LightRAG for one person. It asks its parent for completions and vectors.

LightRAG reads the environment and a .env, prints, computes for seconds on end, and shares state between its instances.
In a process of its own, none of that reaches the assistant or another person.
"""

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.knowledge.peer import DamageError, Peer
from golemcore.domain.errors import GolemError

CACHE = "kv_store_llm_response_cache.json"
NEVER = 10**9
PATIENCE = 3600


class Quarters:
    """A tokenizer with nothing to download: each token is four characters, packed into a number."""

    def encode(self, content: str) -> list[int]:
        return [int.from_bytes(b"\1" + content[at : at + 4].encode()) for at in range(0, len(content), 4)]

    def decode(self, tokens: list[int]) -> str:
        return b"".join(token.to_bytes((token.bit_length() + 7) // 8)[1:] for token in tokens).decode()


def cached_for(parts: set[str], cache: dict[str, Any]) -> dict[str, Any]:
    """The model's answers that were made from these parts alone."""
    return {key: row for key, row in cache.items() if str(row.get("chunk_id")).partition("-chunk-")[0] in parts}


class Worker:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        handlers = (self.open, self.insert, self.keep_only, self.search)
        self.parent = Peer(write, {handler.__name__: handler for handler in handlers})

    async def open(self, folder: str, dimension: int) -> None:
        from lightrag import LightRAG
        from lightrag.utils import EmbeddingFunc, Tokenizer

        self._folder = Path(folder)
        parent = self.parent

        # Not methods, because LightRAG makes deep copies of its settings.
        async def complete(prompt: str, system_prompt: str | None = None, **_: object) -> Any:
            return await parent.call("complete", system_prompt or "", prompt)

        async def embed(texts: list[str]) -> Any:
            import numpy as np

            return np.array(await parent.call("embed", texts), np.float32)

        try:
            self._rag = LightRAG(
                working_dir=str(self._folder.parent),
                workspace=self._folder.name,
                llm_model_func=complete,
                embedding_func=EmbeddingFunc(dimension, embed),
                tokenizer=Tokenizer("quarters", Quarters()),
                # A second reading doubles the cost.
                entity_extract_max_gleaning=0,
                # With no summaries, no text is made from several sources, and deleting needs no model.
                force_llm_summary_on_merge=NEVER,
                summary_max_tokens=NEVER,
                summary_context_size=NEVER,
                # The parent has its own time limits and retries.
                default_llm_timeout=PATIENCE,
                default_embedding_timeout=PATIENCE,
                llm_model_max_async=2,
                cosine_better_than_threshold=0.1,
                addon_params={"language": "the language of the input text"},
            )
            await self._rag.initialize_storages()
        except (OSError, MemoryError, ImportError):
            raise
        except Exception as error:
            raise DamageError(f"its files cannot be read ({type(error).__name__})") from None

    async def insert(self, part: str, text: str) -> None:
        await self._rag.ainsert(text, ids=part, file_paths=part)
        record = await self._rag.doc_status.get_by_id(part) or {}
        if record.get("status") != "processed":
            raise GolemError(f"LightRAG did not index a text: {record.get('error_msg') or 'it gave no reason'}")

    async def keep_only(self, parts: list[str]) -> list[str]:
        from lightrag.base import DocStatus

        wanted, held = set(parts), []
        for part, record in (await self._rag.doc_status.get_docs_by_statuses(list(DocStatus))).items():
            if part in wanted and record.status == DocStatus.PROCESSED:
                held.append(part)
                continue
            # An unfinished part keeps the answers that were paid for.
            deletion = await self._rag.adelete_by_doc_id(part, delete_llm_cache=part not in wanted)
            if deletion.status not in ("success", "not_found"):
                raise DamageError("a text cannot be deleted from it")
        await self._prune_cache(wanted)
        return held

    async def search(self, question: str, query: dict[str, Any]) -> Any:
        from lightrag import QueryParam

        data = (await self._rag.aquery_data(question, QueryParam(**query))).get("data", {})
        needed = ("file_path", "entity_name", "src_id", "tgt_id")
        return {kind: [{name: row.get(name) for name in needed} for row in rows] for kind, rows in data.items()}

    async def _prune_cache(self, wanted: set[str]) -> None:
        """LightRAG overlooks the answers for a text that it never finished."""
        cache, file = self._rag.llm_response_cache, self._folder / CACHE
        await cache.index_done_callback()
        rows = json.loads(file.read_bytes()) if file.exists() else {}
        await cache.delete(list(rows.keys() - cached_for(wanted, rows).keys()))
        await cache.index_done_callback()


async def _serve() -> None:
    # Whatever a library prints must not get between our lines.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def write(line: bytes) -> None:
        answers.write(line)
        answers.flush()

    worker, loop = Worker(write), asyncio.get_running_loop()
    # On Windows, importing a library can hang while another thread reads standard input.
    worker.parent.receive(sys.stdin.buffer.readline())
    await asyncio.sleep(0)

    def listen() -> None:
        for line in sys.stdin.buffer:
            loop.call_soon_threadsafe(worker.parent.receive, line)
        # The parent has gone, and its locks with it.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve())
