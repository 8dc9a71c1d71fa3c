"""Skills, and where a message is routed."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal

from golemcore.domain.model.tiers import Tier
from golemcore.settings import McpDeclaration


@dataclass(frozen=True)
class Variable:
    name: str
    value: str | None = None
    default: str | None = None
    type: Literal["string", "int", "bool"] = "string"
    env: str | None = None
    prompt: str | None = None
    required: bool = False
    secret: bool = False


@dataclass(frozen=True)
class Transition:
    condition: str
    skill: str


@dataclass(frozen=True)
class Requirements:
    env: tuple[str, ...] = ()
    bins: tuple[str, ...] = ()
    any_bins: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()


@dataclass(frozen=True)
class Skill:
    """What a SKILL.md's header says. Its body is read only when the skill is used."""

    name: str
    description: str
    path: Path
    tags: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    tier: Tier | None = None
    requires: Requirements = Requirements()
    variables: tuple[Variable, ...] = ()
    mcp: McpDeclaration | None = field(default=None, hash=False)
    next_skill: str | None = None
    transitions: tuple[Transition, ...] = ()
    bundled: bool = False


@dataclass(frozen=True)
class SkillProblem:
    """A skill that cannot be used. `skill` is None where the file is broken, and set where a requirement is unmet."""

    name: str
    path: Path
    reason: str
    skill: Skill | None = None


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


@dataclass(frozen=True)
class Search:
    candidates: tuple[Candidate, ...]
    """Up to ten, best first."""
    skill: str | None
    sure: bool


Decider = Literal["search", "classifier", "follow-up", "nobody"]


@dataclass(frozen=True)
class Route:
    skill: str | None = None
    tier: Tier | None = None
    decided_by: Decider = "nobody"
    candidates: tuple[Candidate, ...] = ()


class Teacher(StrEnum):
    PERSON = "person"
    """Through `skills teach`, and so certain."""
    MODEL = "model"
    """The model loaded this skill itself."""
    CLASSIFIER = "classifier"


@dataclass(frozen=True)
class Lesson:
    text: str
    skill: str | None
    teacher: Teacher
