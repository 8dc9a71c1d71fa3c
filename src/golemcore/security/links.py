"""Which web addresses someone other than the model supplied. Only a new one can carry private data out."""

from urllib.parse import urlsplit

from golemcore.domain.links import link_key, link_keys, links_in
from golemcore.domain.model.entries import Said, ToolResult
from golemcore.domain.model.messages import Origin
from golemcore.domain.model.turn import Turn


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or url
    except ValueError:
        return url


def typed_links(turn: Turn) -> list[str]:
    """The addresses in the person's own messages."""
    texts = [said.text for said in turn.transcript.all(Said) + turn.all(Said) if said.origin is Origin.PERSON]
    return [link for text in texts for link in links_in(text, typed=True)]


def was_supplied(turn: Turn, url: str) -> bool:
    key, transcript = link_key(url), turn.transcript
    if any(key in result.links for result in transcript.all(ToolResult) + turn.all(ToolResult)):
        return True
    # A subagent's task is the model's own writing. A schedule's or a goal's was approved, or written untainted.
    given = [said for said in transcript.all(Said) + turn.all(Said) if said.origin is Origin.PERSON or not said.outside]
    earlier = transcript.summary.links if transcript.summary else ()
    return key in earlier or any(key in link_keys(f"{said.text}\n{said.attached}", typed=True) for said in given)
