"""Finds the standing instructions that a summary must keep word for word."""

import re
from collections.abc import Iterator, Sequence

from golemcore.domain.model.entries import Said
from golemcore.domain.model.messages import Origin

LONGEST, MOST_FROM_ONE_MESSAGE = 300, 6
_SENTENCE = re.compile(r"[^\n。！？]+?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
_PROHIBITION = re.compile(
    r"(?:^|[,:;] |\b(?:please|and|but|also|you) )(?:do not|don['’]?t|never|must not|mustn['’]t|may not)\b"
    r"(?! (?:mind|worry|know|think|care|understand|have|need)\b)"
    r"|\bunder no circumstances\b|\b(?:никогда не|нельзя|niemals|nunca|jamais)\b|不要|禁止",
    re.IGNORECASE,
)
# A rule that was lifted must not outlive its lifting.
_PERMISSION = re.compile(
    r"\byou (?:can|may|are allowed to)\b.*\b(?:now|again|after all)\b|\byou (?:can|may) now\b", re.I
)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in map(str.strip, _SENTENCE.findall(text)) if sentence]


def standing(said: Sequence[Said], summary: str) -> Iterator[str]:
    """The person's own sentences that forbid or permit something, or that the summariser quoted as a rule."""
    rules = summary.rpartition("Rules")[2] if "Rules" in summary else ""
    for entry in said:
        short = [s for s in sentences(entry.text) if 5 < len(s) <= LONGEST] if entry.origin is Origin.PERSON else []
        found = [s for s in short if s.rstrip(".!。") in rules or _PROHIBITION.search(s) or _PERMISSION.search(s)]
        # A pasted manual is full of prohibitions, and the person's own stand before or after it.
        half = MOST_FROM_ONE_MESSAGE // 2
        yield from found if len(found) <= MOST_FROM_ONE_MESSAGE else found[:half] + found[-half:]
