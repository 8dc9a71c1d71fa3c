"""What the embedded LightRAG and a LightRAG server have in common."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from golemcore.domain.memory_briefing import key_words
from golemcore.domain.model.memory import Excerpt

MOST_KEYWORDS, LONGEST_KEYWORD = 16, 60
ROOMY = 200_000


@dataclass(frozen=True)
class Hits:
    parts: list[str]
    """Best first."""
    entities: list[str]
    relations: list[tuple[str, str]]
    foreign: list[Excerpt] = field(default_factory=list)
    """What others have put on the server."""

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> "Hits":
        return cls(
            list(dict.fromkeys(chunk["file_path"] for chunk in data.get("chunks", []))),
            [entity["entity_name"] for entity in data.get("entities", [])],
            [(relation["src_id"], relation["tgt_id"]) for relation in data.get("relationships", [])],
        )


class Graph(Protocol):
    """Only one writer may be at work. Failures are GolemErrors."""

    async def is_sound(self) -> bool:
        """False when it may not hold what it was given, which `keep_only` puts right."""

    async def insert(self, part: str, text: str) -> None: ...

    async def keep_only(self, parts: Collection[str]) -> set[str]:
        """Remove all that was made from other parts, or was left unfinished. Returns the parts that it holds."""

    async def erase_all_but(self, parts: Collection[str]) -> set[str]:
        """The same, at any cost in work that has to be done again."""

    async def search(self, question: str) -> Hits: ...

    async def close(self) -> None: ...


def query_for(question: str) -> dict[str, Any]:
    """Given keywords, LightRAG asks no model for them."""
    words = [word[:LONGEST_KEYWORD] for word in re.findall(r"\w+", question) if key_words(word) or word[0].isupper()]
    keywords = list(dict.fromkeys(words))[:MOST_KEYWORDS] or [question[:LONGEST_KEYWORD]]
    return {
        "mode": "mix",
        "ll_keywords": keywords,
        "hl_keywords": keywords,
        "top_k": 12,
        "chunk_top_k": 6,
        "enable_rerank": False,
        # Nothing goes to a model from there, and we keep to our own budget.
        "max_entity_tokens": ROOMY,
        "max_relation_tokens": ROOMY,
        "max_total_tokens": 3 * ROOMY,
    }
