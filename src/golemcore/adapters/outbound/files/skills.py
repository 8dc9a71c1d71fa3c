"""Skills from folders of SKILL.md files. The user's shadow the bundled ones."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from golemcore.adapters.outbound.files.text import parse_yaml, read_text, split_header
from golemcore.domain.errors import GolemError
from golemcore.domain.model.skills import BrokenSkill, Skill
from golemcore.domain.model.tiers import Tier
from golemcore.settings import McpDeclaration


class SkillFolders:
    def __init__(self, own: Path, bundled: Path | None) -> None:
        self._own = own
        self._bundled = bundled
        self._read: dict[tuple[Path, int], Skill | BrokenSkill] = {}
        self._skills: Mapping[str, Skill] = {}

    async def skills(self) -> Mapping[str, Skill]:
        await asyncio.to_thread(self._scan)
        return self._skills

    async def broken(self) -> Sequence[BrokenSkill]:
        await self.skills()
        return [skill for skill in self._read.values() if isinstance(skill, BrokenSkill)]

    def _scan(self) -> None:
        paths = [path for root in (self._bundled, self._own) if root for path in sorted(root.glob("*/SKILL.md"))]
        versions = [(path, path.stat().st_mtime_ns) for path in paths]
        if versions != list(self._read):
            self._read = {version: self._read.get(version) or self._load(version[0]) for version in versions}
            self._skills = {skill.name: skill for skill in self._read.values() if isinstance(skill, Skill)}

    def _load(self, path: Path) -> Skill | BrokenSkill:
        try:
            header_text, body = split_header(read_text(path))
            header = parse_yaml(header_text, path, first_line=2)
            mcp = McpDeclaration.model_validate(header["mcp"]) if header.get("mcp") else None
        except ValidationError as error:
            return BrokenSkill(path.parent.name, path, f"Its `mcp` is not valid: {error.errors()[0]['msg']}.")
        except GolemError as error:
            return BrokenSkill(path.parent.name, path, str(error))
        opening = re.sub(r"(?m)^#.*", "", body).strip().partition("\n\n")[0]
        return Skill(
            name=str(header.get("name") or path.parent.name),
            description=" ".join(str(header.get("description") or opening).split()),
            body=body,
            path=path,
            tags=_texts(header.get("tags")),
            examples=_texts(header.get("examples")),
            tier=Tier.named(header.get("model_tier")),
            next_skill=str(header.get("next_skill") or "") or None,
            mcp=mcp,
            bundled=path.parent.parent == self._bundled,
        )


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list) else filter(None, [value])))
