"""One person's knowledge: a folder, a graph and locks that are theirs alone."""

import asyncio
import hashlib
from collections.abc import Collection
from pathlib import Path

from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.outbound.knowledge.embedded import Complete, EmbeddedGraph, require_lightrag
from golemcore.adapters.outbound.knowledge.files import Lock, save
from golemcore.adapters.outbound.knowledge.index import UNKNOWN, Holdings, Index, holdings_in
from golemcore.adapters.outbound.knowledge.library import Card
from golemcore.adapters.outbound.knowledge.relevance import relevant
from golemcore.adapters.outbound.knowledge.sources import Sources
from golemcore.domain.errors import GolemError
from golemcore.domain.model.memory import Erasure, Excerpt
from golemcore.domain.model.people import OWNER
from golemcore.domain.ports.documents import Document
from golemcore.domain.ports.embedding import Encoder
from golemcore.domain.ports.memory import History, Progress
from golemcore.settings import Memory

SHORTEST_QUESTION, LONGEST_QUESTION = 3, 2000
"""LightRAG refuses a shorter one. It counts a Chinese, Japanese or Korean character twice."""


class PersonalKnowledge:
    def __init__(
        self, owner: str, workspace: Workspace, settings: Memory, history: History, encoder: Encoder, complete: Complete
    ) -> None:
        # The folder outlives a person who is forgotten, so its name does not tell who that was.
        name = owner if owner == OWNER else _digest(owner)
        self._folder = folder = workspace.root / "knowledge" / name
        self._encoder = encoder
        editing, *locks = (Lock(workspace, f"knowledge-{name}-{job}") for job in ("editing", "writing", "erasing"))
        self.sources = Sources(owner, folder, history, editing)
        # A server has one graph for all who hold its key, so it cannot keep people apart.
        url = str(settings.rag_url) if settings.rag_url and owner == OWNER else None
        self.embedded = EmbeddedGraph(folder, encoder, complete if settings.rag_enabled and not url else None)
        self._local = self.index = Index(self.embedded, self.sources, folder / "embedded.json", *locks)
        if url:
            from golemcore.adapters.outbound.knowledge.server import ServerGraph

            server = ServerGraph(folder, url, settings.rag_key)
            self.index = Index(server, self.sources, folder / f"server-{_digest(url.rstrip('/'))}.json", *locks)

    def require_graph(self) -> None:
        if self.index is self._local:
            require_lightrag()

    async def documents(self) -> list[Document]:
        indexed = (await self.index.holdings()).indexed
        return [_document(card, indexed) for card in await asyncio.to_thread(self.sources.library.cards)]

    async def document(self, name: str) -> Document | None:
        card = await asyncio.to_thread(self.sources.library.card, name)
        return _document(card, (await self.index.holdings()).indexed) if card else None

    async def index_documents(self, progress: Progress) -> None:
        parts = {part for card in await asyncio.to_thread(self.sources.library.cards) for part in card.parts}
        while await self.index.advance(parts):
            progress(len(parts & (await self.index.holdings()).indexed), len(parts))

    async def search(self, text: str, budget: int, in_view: Collection[int]) -> list[Excerpt]:
        question = " ".join(text[:LONGEST_QUESTION].encode(errors="replace").decode().split())
        if budget <= 0 or sum(1 if letter < "\u2e80" else 2 for letter in question) < SHORTEST_QUESTION:
            return []
        if self.index is self._local and not (await self.index.holdings()).indexed:
            return []
        hits = await self.index.graph.search(question)
        found = [*await self.sources.excerpts(hits.parts, in_view), *hits.foreign]
        return await relevant(question, found, hits, self._encoder, budget)

    async def forget(self, erasure: Erasure, entries: Collection[int]) -> None:
        await self.purge(changed=await self.sources.erase(erasure, entries))

    async def purge(self, *, changed: bool = True) -> None:
        """Take what the sources have lost out of every graph that was ever given it."""
        if self.embedded.folder.exists() and not self._local.record.exists():
            await save(self._local.record, Holdings(sent={UNKNOWN}))
        parts = set(await self.sources.parts())
        for index in dict.fromkeys((self._local, self.index)):
            if changed or (await index.holdings()).sent - parts:
                await index.purge()
        for record in await asyncio.to_thread(self._former_servers):
            if (await holdings_in(record)).sent - parts:
                raise GolemError(
                    "A LightRAG server that was in use earlier still has a copy; set RAG_URL to it and try again. "
                    f"If it is gone for good, delete {record}."
                )

    async def close(self) -> None:
        await self.index.graph.close()

    def _former_servers(self) -> set[Path]:
        return set(self._folder.glob("server-*.json")) - {self.index.record}


def _document(card: Card, indexed: set[str]) -> Document:
    return Document(card.name, card.added, card.characters, card.outside, indexed.issuperset(card.parts))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
