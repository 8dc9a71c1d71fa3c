"""LightRAG always finds something, and finds it in long parts. This picks the pieces that are worth their room."""

from collections.abc import Sequence

from golemcore.adapters.outbound.embedding.choice import BUILT_IN
from golemcore.adapters.outbound.knowledge.graph import Hits
from golemcore.domain.errors import GolemError
from golemcore.domain.memory_briefing import key_words
from golemcore.domain.model.memory import Excerpt, Wording
from golemcore.domain.ports.embedding import Encoder

COMPARED = 16
"""Pieces are encoded while a turn waits, so only the likeliest are."""
CLOSE = 0.3
"""The score that a piece needs: its cosine with the question, and the gains below."""
NAMED, LINKED = 0.3, 0.2
"""What a piece gains by naming an entity of the question, or one that the graph links to it."""
SHARED_WORDS = 0.4
"""What it gains by holding all the key words of the question, if there are at least two."""
_SPEAKERS = {"person", "assistant", "user"}


async def relevant(question: str, found: Sequence[Excerpt], hits: Hits, encoder: Encoder, budget: int) -> list[Excerpt]:
    words, names = key_words(question), _names(question, hits)

    def evidence(excerpt: Excerpt) -> float:
        by_words = SHARED_WORDS * len(words & key_words(f"{excerpt.source} {excerpt.text}")) / max(len(words), 2)
        return by_words + max((gain for name, gain in names.items() if name.is_in(excerpt.text)), default=0)

    # The same question, asked before, tells nothing new.
    known = words | key_words(" ".join(_SPEAKERS))
    scores = {excerpt: evidence(excerpt) for excerpt in found if key_words(excerpt.text) - known}
    if encoder.name.startswith(BUILT_IN) and not _is_mostly_latin(question):
        # To the built-in encoder, any two texts in another script are alike.
        scores = {excerpt: score for excerpt, score in scores.items() if score}
    likeliest = sorted(scores, key=lambda excerpt: -scores[excerpt])[:COMPARED]
    for excerpt, closeness in zip(likeliest, await _closeness(question, likeliest, encoder), strict=True):
        scores[excerpt] += max(closeness, 0)
    best = sorted(likeliest, key=lambda excerpt: -scores[excerpt])
    return _fitting([excerpt for excerpt in best if scores[excerpt] >= CLOSE], budget)


def _fitting(excerpts: Sequence[Excerpt], budget: int) -> list[Excerpt]:
    """The best one is shortened rather than left out."""
    chosen = []
    for excerpt in excerpts:
        if (size := len(f"[{excerpt.source}] {excerpt.text}\n")) <= budget:
            chosen.append(excerpt)
            budget -= size
        elif not chosen and (room := budget - (size - len(excerpt.text)) - 1) > 0:
            return [Excerpt(excerpt.source, excerpt.text[:room] + "…", excerpt.outside)]
    return chosen


def _is_mostly_latin(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return 2 * sum(letter < "\u0250" for letter in letters) >= len(letters)


def _names(question: str, hits: Hits) -> dict[Wording, float]:
    def telling(name: str) -> bool:
        return name.casefold() not in _SPEAKERS

    entities = {*hits.entities, *(name for relation in hits.relations for name in relation)}
    asked = {name for name in entities if telling(name) and Wording(name).is_in(question)}
    linked = {name for relation in hits.relations if not asked.isdisjoint(relation) for name in relation}
    return {Wording(name): NAMED if name in asked else LINKED for name in filter(telling, asked | linked)}


async def _closeness(question: str, excerpts: Sequence[Excerpt], encoder: Encoder) -> list[float]:
    if not excerpts:
        return []
    try:
        wanted = (await encoder.encode([question]))[0]
        return [float(row @ wanted) for row in await encoder.encode([excerpt.text for excerpt in excerpts])]
    except GolemError:
        # A server has an encoder of its own, so words and names can still decide.
        return [0.0] * len(excerpts)
