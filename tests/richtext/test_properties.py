"""Seeded jumbles of markup, in which every word is unique and so can be traced."""

import random
import re

import pytest

from golemcore.adapters.inbound.richtext.markdown import render
from golemcore.adapters.inbound.richtext.splitting import split

from .rules import assert_sendable, covered

FRAGMENTS = [
    *["@", "@ ", " @ "] * 6,
    *["\n", "\n\n", " ", "    ", "\t", "\r\n"] * 2,
    *["*", "**", "_", "__", "~~", "`", "[", "]", "![", "(", ")", "<", ">", "|", "\\", "&amp;", '"'],
    *["\n> ", "> ", "\n- ", "- ", "\n  - ", "\n1. ", "\n- [x] ", "\n# ", "\n---\n", "\n===\n", "\n```", "\n```\n"],
    *["**@**", "*@*", "`@`", "](https://example.com/@)", '](/@ "@")', "<https://example.com/@>", "<b>"],
    *["[ref]", "\n\n[ref]: https://example.com/@ '@'\n", "\n\n[@]: @\n", "\n| @ | @ |\n|-|-|\n", "| @ | @ | @ |\n"],
    *["😀", "👩‍👩‍👧", "東京", "\0", "\ud83d", "\udc00", "> - " * 12],
]
WORD = re.compile(r"w\d+w")


def jumble(chance: random.Random) -> str:
    template = "".join(chance.choices(FRAGMENTS, k=chance.randint(1, 60)))
    return re.sub("@", lambda slot: f"w{slot.start()}w", template)


def without_blanks(text: str) -> str:
    return re.sub(r"[\s\u200d]", "", text)


@pytest.mark.parametrize("seed", range(5))
def test_rendering_loses_no_word_even_when_half_finished(seed):
    chance = random.Random(seed)
    for _ in range(100):
        whole = jumble(chance)
        for markdown in (whole, whole[: chance.randrange(len(whole))]):
            rich = render(markdown)
            delivered = " ".join([rich.text, *(span.detail for span in rich.spans)])
            assert set(WORD.findall(markdown)) <= set(WORD.findall(delivered)), markdown


@pytest.mark.parametrize("seed", range(5))
def test_parts_are_sendable_and_add_up_to_the_whole(seed):
    chance = random.Random(seed)
    for _ in range(100):
        rich = render(jumble(chance))
        max_units, max_spans = chance.choice([2, 3, 10, 50, 4096]), chance.choice([0, 1, 5, 100])
        parts = split(rich, max_units=max_units, max_spans=max_spans)
        for part in parts:
            assert_sendable(part, max_units, max_spans)
        assert without_blanks("".join(part.text for part in parts)) == without_blanks(rich.text)
        if max_spans >= 5:  # No more than five styles can meet in one place.
            assert all(in_style(parts, span.style) == in_style([rich], span.style) for span in rich.spans)


def in_style(parts, style: str) -> str:
    return without_blanks("".join(covered(part, span) for part in parts for span in part.spans if span.style == style))
