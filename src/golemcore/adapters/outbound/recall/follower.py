"""Brings an owner's file up to date with the journal, a small step at a time."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import accumulate

from golemcore.adapters.outbound.recall.meaning import Meaning
from golemcore.adapters.outbound.recall.shelf import Shelf
from golemcore.domain.ports.embedding import Vectors
from golemcore.domain.ports.memory import History

MESSAGES_A_STEP, CHARACTERS_A_STEP, VECTORS_A_STEP = 250, 100_000, 16

Embed = Callable[[Sequence[str]], Awaitable["Vectors | None"]]


class Follower:
    """Steps may run side by side, in any process: the file takes the first result and drops the others."""

    def __init__(self, shelf: Shelf, history: History, meaning: Meaning) -> None:
        self._shelf = shelf
        self._history = history
        self._meaning = meaning

    async def add_words(self, owner: str) -> int:
        """Returns how many messages were read."""
        file = self._shelf.file(owner)
        # The state is read before the journal, so that whatever is forgotten in between voids this step.
        if not (state := await self._shelf.run(file.state)):
            if not await self._history.after(owner, 0, 1):
                return 0
            state = await self._shelf.run(file.create)
        page = await self._history.after(owner, state.cursor, MESSAGES_A_STEP)
        fitting = sum(size <= CHARACTERS_A_STEP for size in accumulate(len(passage.text) for passage in page))
        if page := page[: max(fitting, 1)]:
            await self._shelf.run(file.add, state, page)
        return len(page)

    async def add_vectors(self, owner: str) -> bool:
        """Returns whether it got anywhere."""
        return await self._embed_next(owner, self._meaning.of, lambda waiting: True)

    async def add_last_vectors(self, owner: str, in_view: Collection[int]) -> None:
        """For a search that waits: only if one step completes the index, and the search could use the result."""
        await self._embed_next(
            owner,
            self._meaning.promptly,
            lambda waiting: len(waiting) < VECTORS_A_STEP and any(entry not in in_view for entry in waiting),
        )

    async def _embed_next(self, owner: str, embed: Embed, is_worth_it: Callable[[list[int]], bool]) -> bool:
        file = self._shelf.file(owner)
        if not (state := await self._shelf.run(file.state)):
            return False
        done = state.embedded if state.encoder == self._meaning.name else 0
        waiting = await self._shelf.run(file.parts_after, done, VECTORS_A_STEP) if done < state.last else []
        entries = [part.entry for part in waiting]
        if not entries or not is_worth_it(entries):
            return False
        texts = {passage.entry: passage.text for passage in await self._history.passages(owner, entries)}
        vectors = await embed([texts.get(part.entry, "")[part.start : part.stop] for part in waiting])
        if vectors is None:
            return False
        await self._shelf.add_vectors(owner, state, self._meaning.name, [part.id for part in waiting], vectors)
        return True
