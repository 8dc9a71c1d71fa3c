"""The owner's skills, as something that can be changed."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from golemcore.adapters.outbound.files.text import read_text
from golemcore.adapters.outbound.files.workspace import Workspace
from golemcore.adapters.outbound.shelf.pins import Pin
from golemcore.adapters.outbound.shelf.rules import check_hand_overs, check_new_name, folder_name, hand_overs
from golemcore.adapters.outbound.shelf.store import Store, content_of
from golemcore.adapters.outbound.shelf.writing import compose, without_values
from golemcore.adapters.outbound.skills.discovery import skill_files
from golemcore.adapters.outbound.skills.parser import parse_skill
from golemcore.domain.errors import GolemError, RefusalError
from golemcore.domain.model.skills import Skill
from golemcore.domain.ports.clock import Clock
from golemcore.domain.ports.shelf import Draft, Edit, Version
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.security.secrets import MASK
from golemcore.settings import Skills

SKILL_FILE = "SKILL.md"
SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Shelved:
    """A skill's file, usable or not."""

    name: str
    path: Path
    skill: Skill | None
    reason: str | None = None

    @property
    def status(self) -> Literal["ready", "unavailable", "broken"]:
        return "broken" if not self.skill else "unavailable" if self.reason else "ready"


class SkillShelf:
    def __init__(self, workspace: Workspace, library: SkillLibrary, clock: Clock, settings: Skills) -> None:
        self.store = Store(workspace, clock)
        self.index_url = settings.index_url
        self._library = library

    async def everything(self) -> list[Shelved]:
        """By name. Where two files claim one name, the one that the name stands for comes first."""
        found = [Shelved(skill.name, skill.path, skill) for skill in (await self._library.refresh()).values()]
        found += [Shelved(p.name, p.path, p.skill, p.reason) for p in await self._library.problems()]
        return sorted(found, key=lambda shelved: (shelved.name, not self.is_own(shelved)))

    async def by_name(self) -> dict[str, Shelved]:
        return {shelved.name: shelved for shelved in reversed(await self.everything())}

    async def find(self, name: str) -> Shelved:
        return _named(name, await self.by_name())

    def is_own(self, shelved: Shelved) -> bool:
        return shelved.path.is_relative_to(self.store.skills)

    def pin(self, shelved: Shelved) -> Pin | None:
        return self.store.pin(shelved.name) if self.is_own(shelved) else None

    def folder_for(self, name: str, shelved: Shelved | None) -> Path:
        """The folder that a skill of this name may fill: the one that it has, or else a free one."""
        if shelved and self.is_own(shelved):
            if shelved.path.parent == self.store.skills:
                raise RefusalError(f"{shelved.path} has no folder of its own; move it into one.")
            return shelved.path.parent
        folder = self.store.skills / folder_name(name)
        if folder.is_symlink() or folder.exists():
            raise RefusalError(f"{folder} is taken by something else; move it, or use another name.")
        return folder

    async def text(self, name: str) -> str:
        shelved = await self.find(name)
        if not shelved.skill:
            raise GolemError(f"The skill {name} is broken. {shelved.reason}")
        secrets = [variable for variable in shelved.skill.variables if variable.secret]
        text = without_values(read_text(shelved.path), shelved.path, [secret.name for secret in secrets])
        # A value may also have been pasted elsewhere in the file.
        given = await self._library.values(shelved.skill)
        values = {value for s in secrets for value in (s.value, s.default, given.get(s.name)) if value}
        for value in sorted(values, key=len, reverse=True):
            text = text.replace(value, MASK) if len(value) >= SHORTEST_SECRET else text
        return text

    async def draft_new(self, name: str, edit: Edit) -> Draft:
        check_new_name(name)
        known = await self.by_name()
        if taken := next((other for other in known if other.casefold() == name.casefold()), None):
            raise RefusalError(f"A skill named {taken} exists already; update it, or use another name.")
        path = self.folder_for(name, None) / SKILL_FILE
        return _draft(compose(name, path, "", edit), path, known)

    async def draft_update(self, name: str, edit: Edit) -> Draft:
        known = await self.by_name()
        shelved = _named(name, known)
        if edit == Edit():
            raise RefusalError("Nothing would change; give a new `description`, `content` or `examples`.")
        folder = self.folder_for(name, shelved)
        path = shelved.path if self.is_own(shelved) else folder / SKILL_FILE
        draft = _draft(compose(name, path, read_text(shelved.path), edit), path, known)
        earlier = {v.name: v for v in shelved.skill.variables if v.secret} if shelved.skill else {}
        kept = [(v, earlier[v.name]) for v in draft.skill.variables if v.name in earlier]
        if exposed := [new.name for new, _ in kept if not new.secret]:
            raise RefusalError(f"{exposed[0]} is a secret, and only an edit of the file by hand can change that.")
        unchanged = [new.name for new, old in kept if (new.value, new.default) == (old.value, old.default)]
        copies = None if self.is_own(shelved) else shelved.path.parent
        return replace(draft, shown=without_values(draft.text, path, unchanged), copies=copies)

    async def draft_restore(self, name: str, version: int | None) -> Draft:
        numbers = [kept.number for kept in await self.versions(name)]
        if not numbers:
            raise RefusalError(f"No earlier version of {name} is kept.")
        if version is not None and version not in numbers:
            raise RefusalError(f"{name} has no version {version}; choose from {', '.join(map(str, numbers))}.")
        version, known = version or numbers[-1], await self.by_name()
        files = self.store.files_of(name, version)
        file = next((file for file in skill_files(files) if file.parent == files), files / SKILL_FILE)
        path = self.folder_for(name, known.get(name)) / file.name
        draft = _draft(read_text(file), path, known)
        secrets = [variable.name for variable in draft.skill.variables if variable.secret]
        return replace(draft, shown=without_values(draft.text, path, secrets), version=version)

    async def save(self, draft: Draft) -> None:
        await asyncio.to_thread(self.store.save, draft)

    async def check_removal(self, name: str) -> Sequence[str]:
        known = await self.by_name()
        self._removable(_named(name, known))
        others = [skill for other, skill in readable(known).items() if other != name]
        return sorted(skill.name for skill in others if name in (*hand_overs(skill), *skill.requires.skills))

    async def remove(self, name: str) -> bool:
        await asyncio.to_thread(self.store.remove, name, self._removable(await self.find(name)))
        return name not in await self.by_name()

    async def versions(self, name: str) -> Sequence[Version]:
        return await asyncio.to_thread(self.store.versions, name)

    async def deleted(self) -> Sequence[str]:
        names = await asyncio.to_thread(self.store.names_with_versions)
        return sorted(names - (await self.by_name()).keys()) if names else []

    def _removable(self, shelved: Shelved) -> Path:
        if not self.is_own(shelved):
            raise RefusalError(
                f"{shelved.name} is bundled, so it cannot be deleted; BOT_SKILLS_BUILTIN_ENABLED=false hides them all."
            )
        return self.folder_for(shelved.name, shelved)


def readable(known: Mapping[str, Shelved]) -> dict[str, Skill]:
    return {name: shelved.skill for name, shelved in known.items() if shelved.skill}


def _named(name: str, known: Mapping[str, Shelved]) -> Shelved:
    if name not in known:
        raise RefusalError(f"There is no skill named {name!r}; list the skills to see their names.")
    return known[name]


def _draft(text: str, path: Path, known: Mapping[str, Shelved]) -> Draft:
    skill, _ = parse_skill(text, path)
    check_hand_overs(skill, readable(known))
    return Draft(skill, text, text, content_of(path))
