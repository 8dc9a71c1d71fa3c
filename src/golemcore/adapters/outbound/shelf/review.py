"""What the owner reads before a skill is installed."""

import difflib
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from golemcore.adapters.outbound.shelf.files import File
from golemcore.adapters.outbound.shelf.installer import Offer
from golemcore.adapters.outbound.shelf.rules import hand_overs
from golemcore.security.unicode import spelt_out

LONGEST_SHOWN = 200_000
_SCRIPTS = {".py", ".sh", ".bash", ".zsh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1", ".bat", ".cmd"}


def contents(offer: Offer, *, everything: bool = False) -> str:
    """The text and scripts of a new skill, or all that differs from the one that is there."""
    lines = [f"== {_one_line(offer.skill.name)} =="]
    for path in sorted({*offer.files, *offer.present}, key=lambda path: (not _is_skill_file(path), path)):
        old, new = offer.present.get(path), offer.files.get(path)
        if not new:
            lines.append(f"{path}: removed")
        elif not old or old.content != new.content:
            state = "changed, " if old else "added, " if offer.present else ""
            shown = everything or bool(offer.present) or _is_skill_file(path) or _is_script(path, new)
            lines += _file(f"{path}: {state}{len(new.content):,} bytes", old, new, shown, _is_skill_file(path))
    return spelt_out("\n".join(lines))


def summary(offer: Offer) -> str:
    """What it asks for. This comes after all the contents, so that it is in view at the question."""
    skill, pin = offer.skill, offer.pin
    facts: dict[str, Iterable[str]] = {
        "From": [pin.source + (f" at {pin.commit[:12]}" if pin.commit else "")],
        "Replaces": [str(offer.replaces.path)] if offer.replaces else [],
        "Scripts": [path for path, file in offer.files.items() if _is_script(path, file)],
        "MCP server": _server(offer),
        "Programs": [*skill.requires.bins, *filter(None, [" or ".join(skill.requires.any_bins)])],
        "Secrets": [variable.name for variable in skill.variables if variable.secret],
        "Environment": _environment(offer),
        "Other skills": [*skill.requires.skills, *hand_overs(skill)],
    }
    lines = [f"  {title}: {text}" for title, items in facts.items() if (text := ", ".join(dict.fromkeys(items)))]
    return "\n".join(map(_one_line, [f"{skill.name}: {skill.description[:200]}", *lines]))


def _file(title: str, old: File | None, new: File, shown: bool, whole: bool) -> Iterator[str]:
    """A margin marks the file's own lines, so that none of them can pass for ours."""
    if (text := new.text) is None:
        yield f"{title}, not text"
    elif not shown:
        yield f"{title}, shown with --all-files"
    elif len(text) > LONGEST_SHOWN and not whole:
        yield f"{title}, too long to show"
    else:
        lines = text.removesuffix("\n").split("\n")
        if old and old.text is not None:
            lines = list(difflib.unified_diff(old.text.removesuffix("\n").split("\n"), lines, lineterm=""))[2:]
        yield title
        yield from (f"  | {line}" for line in lines)


def _server(offer: Offer) -> list[str]:
    if not (mcp := offer.skill.mcp):
        return []
    command = [mcp.command] if isinstance(mcp.command, str) else list(map(shlex.quote, mcp.command))
    settings = [f"{name}={shlex.quote(value)}" for name, value in mcp.env.items()]
    runs = " ".join([*settings, *command, *map(shlex.quote, mcp.args)])
    return [*([f"connects to {mcp.url}"] if mcp.url else []), *([f"runs {runs}"] if mcp.command else [])]


def _environment(offer: Offer) -> list[str]:
    """Every variable of the owner's that the skill could come to read."""
    skill = offer.skill
    referred = re.findall(r"\$\{(\w+)", skill.mcp.model_dump_json()) if skill.mcp else []
    return [*skill.requires.env, *(variable.env or variable.name for variable in skill.variables), *referred]


def _is_skill_file(path: str) -> bool:
    return path.lower() == "skill.md"


def _is_script(path: str, file: File) -> bool:
    by_name = path.startswith("scripts/") or PurePosixPath(path).suffix.lower() in _SCRIPTS
    return by_name or file.executable or file.content.startswith(b"#!")


def _one_line(text: str) -> str:
    return spelt_out(text).replace("\n", "\\n")
