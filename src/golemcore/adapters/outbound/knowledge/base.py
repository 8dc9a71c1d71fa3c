"""Everyone's knowledge, as the rest of the assistant sees it."""

import asyncio
import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.domain.caller import ModelCaller
from golemcore.domain.errors import GolemError
from golemcore.domain.lanes import Lanes
from golemcore.domain.model.llm import Prompt, UserMessage
from golemcore.domain.model.memory import Erasure, Excerpt
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.documents import LARGEST_DOCUMENT, Document
from golemcore.domain.ports.embedding import Encoder
from golemcore.domain.ports.memory import History, Progress
from golemcore.domain.ports.models import ModelCatalog
from golemcore.security.unicode import reveal
from golemcore.settings import Memory

if TYPE_CHECKING:
    from golemcore.adapters.outbound.knowledge.personal import PersonalKnowledge

log = logging.getLogger(__name__)

MOST_DOCUMENTS = 1000
MOST_LOADED, SIDE_BY_SIDE = 4, 2
LOOK_UP_SECONDS = 30
QUICK_RETRIES, LONG_PAUSE = 6, 600


class KnowledgeBase:
    """Implements `Knowledge` and `Documents`. `mask` takes secrets out of a document before it is kept."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Memory,
        history: History,
        encoder: Encoder,
        caller: ModelCaller,
        catalog: ModelCatalog,
        clock: Clock,
        mask: Callable[[str], str] = str,
    ) -> None:
        self._workspace = workspace
        self._settings = settings
        self._history = history
        self._encoder = encoder
        self._caller = caller
        self._catalog = catalog
        self._clock = clock
        self._mask = mask
        self._people: OrderedDict[str, PersonalKnowledge] = OrderedDict()
        self._lanes: Lanes[str] = Lanes(self._drain, clock)
        self._alarms: dict[str, asyncio.TimerHandle] = {}
        self._room = asyncio.Semaphore(SIDE_BY_SIDE)
        self._failures: Counter[str] = Counter()
        self._going_without: set[str] = set()

    def catch_up(self, owner: str) -> None:
        if self._settings.rag_enabled:
            self._lanes.wake(owner)

    async def idle(self) -> None:
        """Wait until all that is due has been indexed."""
        await self._lanes.idle()

    async def search(self, owner: str, text: str, budget: int, in_view: Collection[int]) -> list[Excerpt]:
        if not self._settings.rag_enabled:
            return []
        try:
            found = await self._search(owner, text, budget, in_view, self._settings.rag_timeout)
        except Exception as error:
            if owner not in self._going_without:
                log.warning("Going without the knowledge graph: %s", error, exc_info=not isinstance(error, GolemError))
            self._going_without.add(owner)
            return []
        self._going_without.discard(owner)
        return found

    async def look_up(self, owner: str, text: str, budget: int, in_view: Collection[int]) -> list[Excerpt]:
        return await self._search(owner, text, budget, in_view, max(self._settings.rag_timeout, LOOK_UP_SECONDS))

    async def forget(self, erasure: Erasure, entries: Collection[int]) -> None:
        if self._settings.rag_enabled or (self._workspace.root / "knowledge").exists():
            with self._erasing(erasure.owner):
                await self._of(erasure.owner).forget(erasure, entries)

    async def documents(self, owner: str) -> list[Document]:
        with _plain_disk_errors():
            return await self._of(owner).documents()

    async def document(self, owner: str, name: str) -> Document | None:
        with _plain_disk_errors():
            return await self._of(owner).document(_plain(name))

    async def add(self, owner: str, name: str, file: Path, *, outside: bool) -> Document:
        from golemcore.adapters.outbound.knowledge.library import Card

        if not self._settings.rag_enabled:
            raise GolemError("Documents need the knowledge graph; set RAG_ENABLED=true.")
        person, name = self._of(owner), _plain(name)
        person.require_graph()
        if not await self.document(owner, name) and len(await self.documents(owner)) >= MOST_DOCUMENTS:
            raise GolemError(f"There are {MOST_DOCUMENTS:,} documents already; remove one first.")
        text = await _text_of(file, name)
        if not (text := await asyncio.to_thread(lambda: self._mask(reveal(text)).strip())):
            raise GolemError("It holds no text, so there is nothing to add.")
        with _plain_disk_errors():
            await person.sources.add(card := Card(name=name, added=self._clock.now(), outside=outside), text)
        return await self.document(owner, name) or Document(name, card.added, card.characters, outside, False)

    async def index_documents(self, owner: str, progress: Progress) -> None:
        """Index them now, and leave the exchanges for later."""
        with _plain_disk_errors():
            await self._of(owner).index_documents(progress)

    async def remove(self, owner: str, name: str) -> None:
        with self._erasing(owner):
            await self._of(owner).sources.remove(_plain(name))
            await self._of(owner).purge()

    async def close(self) -> None:
        """Work that is cut off is still queued."""
        await self._lanes.close()
        for alarm in self._alarms.values():
            alarm.cancel()
        for person in list(self._people.values()):
            await person.close()

    async def _search(
        self, owner: str, text: str, budget: int, in_view: Collection[int], seconds: float
    ) -> list[Excerpt]:
        try:
            async with asyncio.timeout(seconds):
                await self._unload_others(owner)
                return await self._of(owner).search(text, budget, in_view)
        except TimeoutError:
            raise GolemError(f"LightRAG did not answer within {seconds:g} s; it may still be loading.") from None
        except GolemError:
            # If it is damaged, this has it rebuilt.
            self.catch_up(owner)
            raise

    async def _drain(self, owner: str) -> None:
        person = self._of(owner)
        person.require_graph()
        if self._failures[owner] > QUICK_RETRIES:
            # Each try may be paid for.
            await self._clock.sleep(LONG_PAUSE)
        self._failures[owner] += 1
        with _plain_disk_errors():
            left = await person.sources.gather(self._clock.now(), self._settings.rag_batch_wait)
            if alarm := self._alarms.pop(owner, None):
                alarm.cancel()
            if left is not None:
                self._alarms[owner] = asyncio.get_running_loop().call_later(left, self.catch_up, owner)
            async with self._room:
                if await person.index.advance():
                    self.catch_up(owner)
        del self._failures[owner]
        await self._unload_others(owner)

    @contextmanager
    def _erasing(self, owner: str) -> Iterator[None]:
        try:
            with _plain_disk_errors():
                yield
        except GolemError as error:
            raise GolemError(f"The knowledge graph has not erased its copy yet. {error}") from None
        finally:
            self.catch_up(owner)

    async def _complete(self, owner: str, system: str, text: str) -> str:
        turn, prompt = Turn.background(owner, "knowledge"), Prompt(system, (UserMessage(text),))
        return (await self._caller.call(turn, self._catalog.choice(Tier.FAST), prompt)).answer.text

    async def _unload_others(self, owner: str) -> None:
        """Each loaded graph is a process, so those that were used longest ago give way."""
        others = [person.embedded for name, person in reversed(self._people.items()) if name != owner]
        for graph in [graph for graph in others if graph.is_loaded][MOST_LOADED - 1 :]:
            await graph.unload()

    def _of(self, owner: str) -> "PersonalKnowledge":
        from golemcore.adapters.outbound.knowledge.personal import PersonalKnowledge

        if owner not in self._people:
            self._people[owner] = PersonalKnowledge(
                owner, self._workspace, self._settings, self._history, self._encoder, partial(self._complete, owner)
            )
        self._people.move_to_end(owner)
        return self._people[owner]


async def _text_of(file: Path, name: str) -> str:
    from golemcore.adapters.outbound.documents import DocumentReader

    def read() -> bytes:
        with file.open("rb") as stream:
            return stream.read(LARGEST_DOCUMENT + 1)

    try:
        content = await asyncio.to_thread(read)
    except OSError as error:
        raise GolemError(f"It cannot be read ({error.strerror}).") from None
    if len(content) > LARGEST_DOCUMENT:
        raise GolemError(f"It is over the limit of {LARGEST_DOCUMENT // 10**6} MB; split it.")
    is_page = PurePath(name).suffix.lower() in (".html", ".htm", ".xhtml")
    return await DocumentReader().text(content, "text/html" if is_page else "")


def _plain(name: str) -> str:
    return " ".join(reveal(name).split())


@contextmanager
def _plain_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GolemError(
            f"The knowledge folder cannot be used ({error.strerror}); check the disk's free space and permissions."
        ) from None
