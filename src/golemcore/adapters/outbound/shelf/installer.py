"""Turns a source into offers that the owner can review. What is installed is the very bytes that were offered."""

import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from golemcore.adapters.outbound.files.text import LARGEST_FILE as LONGEST_SKILL_FILE
from golemcore.adapters.outbound.shelf.files import (
    LARGEST_SOURCE,
    MB,
    Files,
    check_path,
    hash_of,
    list_folder,
    read_skill,
)
from golemcore.adapters.outbound.shelf.pins import Pin
from golemcore.adapters.outbound.shelf.rules import check_hand_overs, folder_name
from golemcore.adapters.outbound.shelf.shelf import Shelved, SkillShelf, readable
from golemcore.adapters.outbound.shelf.sources import Source, opened
from golemcore.adapters.outbound.skills.discovery import skill_files
from golemcore.adapters.outbound.skills.parser import parse_skill
from golemcore.domain.errors import GolemError, RefusalError
from golemcore.domain.model.skills import Skill
from golemcore.security.unicode import spelt_out


@dataclass(frozen=True)
class Offer:
    skill: Skill
    files: Files
    pin: Pin
    folder: Path
    replaces: Shelved | None
    present: Files
    """The files of the owner's skill that it replaces."""


@dataclass
class Plan:
    offers: dict[str, Offer] = field(default_factory=dict)
    unchanged: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


class Installer:
    def __init__(
        self, shelf: SkillShelf, known: Mapping[str, Shelved], wanted: Collection[str] = (), *, replace: bool = False
    ) -> None:
        self._shelf = shelf
        self._known = known
        self._wanted = wanted
        self._replace = replace

    def plan(self, named: str, ref: str | None = None) -> Plan:
        """Changes nothing."""
        try:
            with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, opened(named, ref, Path(scratch)) as source:
                plan = self._plan(source, _skill_files(source, Path(scratch, "outline")))
        except OSError as error:
            raise GolemError(f"{error.filename or 'The source'} cannot be read ({error.strerror}).") from None
        _refuse_loose_ends(plan, readable(self._known))
        return plan

    def install(self, offer: Offer) -> None:
        self._shelf.store.install(offer.skill.name, offer.folder, offer.files, offer.pin)

    def _plan(self, source: Source, files: list[str]) -> Plan:
        if not files:
            raise RefusalError(f"No SKILL.md was found in {source.origin}.")
        plan, size = Plan(), 0
        hashes: dict[str, str] = {}
        for file in self._chosen(source, files):
            try:
                offer = self._offer(source, file)
                # Collections often hold one skill several times, once for each assistant.
                if (key := offer.skill.name.casefold()) in hashes:
                    if hashes[key] != offer.pin.hash:
                        raise RefusalError(f"Another skill in the source is named {offer.skill.name} too.")
                    continue
            except (GolemError, OSError) as error:
                plan.refusals.append(f"{posixpath.dirname(file) or source.title}: {error}")
                continue
            hashes[key] = offer.pin.hash
            if offer.present and self._is_installed(offer):
                plan.unchanged.append(offer.skill.name)
                continue
            plan.offers[offer.skill.name] = offer
            if (size := size + sum(len(file.content) for file in offer.files.values())) > LARGEST_SOURCE:
                raise RefusalError(f"These skills are over {LARGEST_SOURCE // MB} MB together; choose with --skill.")
        return plan

    def _chosen(self, source: Source, files: list[str]) -> list[str]:
        """A skill is chosen by its name or its folder's. One at the top owns the rest, unless they are chosen."""
        if not self._wanted:
            return [file for file in files if "/" not in file] or files
        names = {file: {_path_of(source, file).parent.name} for file in files}
        for file in files:
            with suppress(GolemError):
                if source.listing[file].size <= LONGEST_SKILL_FILE:
                    text = source.listing[file].read().decode("utf-8-sig", "replace")
                    names[file].add(parse_skill(text, _path_of(source, file))[0].name)
        on_offer = sorted({name for file in files for name in names[file]})
        if missing := [name for name in self._wanted if name not in on_offer]:
            listed = ", ".join(on_offer[:40]) + ", …" * (len(on_offer) > 40)
            raise RefusalError(f"The source has no skill named {missing[0]}; it has {spelt_out(listed)}.")
        return [file for file in files if names[file].intersection(self._wanted)]

    def _offer(self, source: Source, file: str) -> Offer:
        within, name = posixpath.split(file)
        prefix = f"{within}/" if within else ""
        files = read_skill({p.removeprefix(prefix): m for p, m in source.listing.items() if p.startswith(prefix)})
        if (text := files[name].text) is None or len(text) > LONGEST_SKILL_FILE:
            raise RefusalError(f"Its {name} must be UTF-8 text of at most {LONGEST_SKILL_FILE:,} characters.")
        skill, _ = parse_skill(text, _path_of(source, file))
        # One that gives no name takes that of its new folder.
        skill, _ = parse_skill(text, Path(folder_name(skill.name), name))
        pin, replaces = Pin(source.origin_of(within), source.commit, hash_of(files)), self._known.get(skill.name)
        folder = self._shelf.folder_for(skill.name, replaces)
        present: Files = {}
        if replaces and self._shelf.is_own(replaces):
            # Its vars.json would pass to the newcomer, so that is never a side effect.
            earlier = self._shelf.pin(replaces)
            if not self._replace and (not earlier or earlier.source != pin.source):
                whose = f"from {earlier.source}" if earlier else "of your own"
                raise RefusalError(f"You have a skill {whose} named {skill.name}; give --replace to replace it.")
            with suppress(RefusalError):
                present = read_skill(list_folder(folder))
        return Offer(skill, files, pin, folder, replaces, present)

    def _is_installed(self, offer: Offer) -> bool:
        pin = self._shelf.store.pin(offer.skill.name)
        return bool(pin and pin.source == offer.pin.source and pin.hash == offer.pin.hash == hash_of(offer.present))


def _path_of(source: Source, file: str) -> Path:
    return Path(file) if "/" in file else Path(source.title, file)


def _skill_files(source: Source, outline: Path) -> list[str]:
    """Found as they would be on disk, in an outline of empty files. Those in hidden folders come last."""
    for path in source.listing:
        if posixpath.basename(path).lower() == "skill.md":
            with suppress(RefusalError):
                check_path(path)
                (outline / path).parent.mkdir(parents=True, exist_ok=True)
                (outline / path).touch()
    found = (file.relative_to(outline).as_posix() for file in skill_files(outline))
    return sorted((path for path in found if path in source.listing), key=lambda path: path.startswith("."))


def _refuse_loose_ends(plan: Plan, known: Mapping[str, Skill]) -> None:
    """Refusing one skill may leave another with nothing to hand over to."""
    while True:
        skills, before = {**known, **{name: offer.skill for name, offer in plan.offers.items()}}, len(plan.offers)
        for name in list(plan.offers):
            try:
                check_hand_overs(skills[name], skills)
            except RefusalError as error:
                plan.refusals.append(f"{name}: {error}")
                del plan.offers[name]
        if len(plan.offers) == before:
            return
