"""Which web addresses someone other than the model supplied. Only a new one can carry private data out."""

import hashlib
import re
from urllib.parse import unquote, urlsplit

from golemcore.domain.model.entries import Said, ToolResult
from golemcore.domain.model.messages import Origin
from golemcore.domain.model.turn import Turn

MOST_LINKS = 500
_LINK = re.compile(r"""https?://(?:[^\s<>"`()\[\]\\]|\([^\s<>"`()]{0,200}\)){1,2000}""", re.IGNORECASE)
_TYPED = re.compile(
    r"(?<![\w@./:-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?(?:/[^\s<>\"]{0,2000})?", re.IGNORECASE
)


def link_key(url: str) -> str:
    """The same for spellings that reach the same page. A fragment counts, as a page's script can read it."""
    bare = re.sub(r"(?i)^https?://(www\.)?", "", url.strip().replace("&amp;", "&"))
    host, slash, rest = bare.rstrip(".,;:!?'*/").partition("/")
    return hashlib.sha256(f"{host.lower()}{slash}{unquote(rest)}".encode(errors="replace")).hexdigest()[:16]


def link_keys(text: str) -> list[str]:
    return list(dict.fromkeys(map(link_key, _LINK.findall(text))))[:MOST_LINKS]


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url


def typed_links(turn: Turn) -> list[str]:
    """The addresses in the person's own messages, where they may leave out the scheme."""
    texts = [said.text for said in turn.transcript.all(Said) + turn.all(Said) if said.origin is Origin.PERSON]
    return [link for text in texts for link in (*_LINK.findall(text), *(f"https://{t}" for t in _TYPED.findall(text)))]


def was_supplied(turn: Turn, url: str) -> bool:
    key = link_key(url)
    results = turn.transcript.all(ToolResult) + turn.all(ToolResult)
    passed_on = (link for said in turn.transcript.all(Said) for link in link_keys(said.attached))
    return any(key in result.links for result in results) or key in passed_on or key in map(link_key, typed_links(turn))
