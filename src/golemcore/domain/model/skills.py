"""Skills, and where a message is routed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from golemcore.domain.model.tiers import Tier
from golemcore.settings import McpDeclaration


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    path: Path
    tags: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    tier: Tier | None = None
    next_skill: str | None = None
    mcp: McpDeclaration | None = field(default=None, hash=False)
    bundled: bool = False


@dataclass(frozen=True)
class BrokenSkill:
    name: str
    path: Path
    reason: str


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Route:
    skill: str | None = None
    tier: Tier | None = None
    decided_by: Literal["search", "classifier", "follow-up", "nobody"] = "nobody"
    candidates: tuple[Candidate, ...] = ()
