"""What a skill must satisfy before it is put on the shelf."""

import re
import zlib
from collections.abc import Mapping

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.skills import Skill

LONGEST_NAME = 64
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def check_new_name(name: str) -> None:
    if not re.fullmatch(r"[^\W_][\w-]*", name) or len(name) > LONGEST_NAME or _WINDOWS_DEVICE.fullmatch(name):
        raise RefusalError(
            f"{name[:80]!r} cannot be a skill's name; use up to {LONGEST_NAME} letters, digits and hyphens."
        )


def folder_name(name: str) -> str:
    """One safe part of a path, for any name at all, and a different one for each."""
    safe = re.sub(r"[^\w .-]|^[. ]|[. ]$", "-", name)[:LONGEST_NAME].encode()[:200].decode(errors="ignore")
    if name and safe == name and not _WINDOWS_DEVICE.fullmatch(name):
        return name
    return f"{safe.replace('.', '-')}-{zlib.crc32(name.encode(errors='replace')):08x}"


def hand_overs(skill: Skill) -> list[str]:
    return [name for name in (skill.next_skill, *(step.skill for step in skill.transitions)) if name]


def check_hand_overs(skill: Skill, others: Mapping[str, Skill]) -> None:
    """A conditional hand-over may lead back, as its condition can end the loop. `next_skill` never could."""
    if missing := [name for name in hand_overs(skill) if name not in others and name != skill.name]:
        raise RefusalError(f"{skill.name} hands over to {missing[0]}, which does not exist; add that skill first.")
    chain, following = [skill.name], skill.next_skill
    while following and following not in chain:
        chain.append(following)
        following = others[following].next_skill if following in others else None
    if following:
        raise RefusalError(f"`next_skill` would go round in a cycle ({' → '.join([*chain, following])}); break it.")
