"""Web addresses in text, and keys by which to know them again."""

import hashlib
import re
from urllib.parse import quote, unquote

MOST_LINKS = 500
_LINK = re.compile(r"""https?://(?:[^\s<>"`()\[\]\\]|\([^\s<>"`()]{0,200}\)|\[[\w-]{0,60}\]){1,2000}""", re.IGNORECASE)
_WITHOUT_SCHEME = re.compile(
    r"(?<![\w@./:-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?(?:/[^\s<>\"]{0,2000})?", re.IGNORECASE
)


def links_in(text: str, *, typed: bool = False) -> list[str]:
    """A person who types an address may leave out its scheme."""
    bare = [f"https://{link}" for link in _WITHOUT_SCHEME.findall(text)] if typed else []
    return list(dict.fromkeys([*_LINK.findall(text), *bare]))[:MOST_LINKS]


def link_key(url: str) -> str:
    """Nearly exact, because any freedom in how an address may be spelt is room to hide data in."""
    host, slash, rest = re.sub(r"^https?://(www\.)?", "", url, flags=re.IGNORECASE).removesuffix("/").partition("/")
    return hashlib.sha256(f"{host.lower()}{slash}{rest}".encode(errors="replace")).hexdigest()[:12]


def link_keys(text: str, *, typed: bool = False) -> list[str]:
    return list(dict.fromkeys(link_key(url) for link in links_in(text, typed=typed) for url in _readings(link)))


def _readings(link: str) -> list[str]:
    """The few things that a writer may have meant by an address in running text."""
    trimmed = re.sub(r"\[\d+\]$", "", link.rstrip(".,;:!?'*")).replace("&amp;", "&")
    encoded = quote(trimmed, safe="%/:=&?~#+!$,;'@()*[]", errors="replace")
    return [link, trimmed, trimmed.partition("#")[0], encoded, unquote(trimmed)]
