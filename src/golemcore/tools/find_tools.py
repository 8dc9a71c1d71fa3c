"""Finds and loads the tools that are not in every request."""

import re
from collections.abc import Callable, Sequence

from golemcore.domain.model.entries import LoadedTool
from golemcore.domain.tools import Invocation, Toolbox

MOST_AT_ONCE = 5
MOST_LISTED = 60
_FILLER = {"the", "and", "for", "with", "tool", "tools"}


async def find_tools(invocation: Invocation, query: str, *, toolbox: Callable[[], Toolbox]) -> str:
    """Load more tools, by name or by what they do."""
    turn, words = invocation.turn, set(re.findall(r"[\w-]+", query.casefold()))
    unloaded, failures = await toolbox().unloaded(turn)
    present = [spec.name for spec in toolbox().offered(turn) if spec.name.casefold() in words]
    named = [tool for tool in unloaded if tool.spec.name.casefold() in words]
    stems = _stems(query)
    ranked = sorted(unloaded, key=lambda tool: (tool not in named, -_score(tool, stems)))
    if len(named) + len(present) >= len(words):
        wanted = named
    else:
        # A name among other words may be just a word, as in "search my notes".
        wanted = [tool for tool in ranked[: max(MOST_AT_ONCE, len(named))] if tool in named or _score(tool, stems)]
    loaded = await toolbox().load(turn, wanted)
    lines = [
        _line("Loaded", [tool.spec.name for tool in loaded]) or "Nothing new was loaded.",
        _line("Already loaded", present),
        "No more fit in this conversation, but each still runs when called by name." * (len(loaded) < len(wanted)),
        _line("Not loaded", [tool.spec.name for tool in ranked if tool not in loaded]),
    ]
    return "\n".join(filter(None, lines + failures))


def _score(tool: LoadedTool, stems: set[str]) -> int:
    name, description = _stems(f"{tool.server or ''} {tool.spec.name}"), _stems(tool.spec.description)
    return 3 * len(stems & name) + len(stems & description)


def _stems(text: str) -> set[str]:
    """Words match by their first letters, so that "browser" finds "browse" and "notes" finds "addNote"."""
    words = re.findall(r"[^\W_]{3,}", f"{text} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', text)}".casefold())
    return {word.removesuffix("s")[:5] for word in words if word not in _FILLER}


def _line(title: str, names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return f"{title}: {', '.join(names[:MOST_LISTED])}{more}." if names else ""
