"""Runs are pieces of evenly styled text. `assemble` turns them into spans that nest as Telegram demands."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from golemcore.adapters.inbound.richtext.text import RichText, Span, Style, is_blank, utf16_length


class Mark(NamedTuple):
    style: Style
    detail: str = ""


Marks = tuple[Mark, ...]

BOLD = Mark("bold")
CODE = Mark("code")
QUOTE = Mark("blockquote")


class Run(NamedTuple):
    text: str
    marks: Marks = ()  # Outermost first.


def with_mark(marks: Marks, mark: Mark) -> Marks:
    """Adds an inner mark where one may go: no style nests in itself, and only a quote can hold code."""
    if any(outer.style == mark.style for outer in marks):
        return marks
    if mark == CODE:
        # A link is worth more than a typeface, and a typeface more than emphasis.
        return marks if is_linked(marks) else (CODE,)
    return (*marks, mark)


def is_linked(marks: Marks) -> bool:
    return any(mark.style == "text_link" for mark in marks)


def in_bold(runs: Iterable[Run]) -> list[Run]:
    return [
        run if CODE in run.marks else Run(run.text, (BOLD, *(mark for mark in run.marks if mark != BOLD)))
        for run in runs
    ]


def plain(runs: Iterable[Run]) -> str:
    return "".join(run.text for run in runs)


def assemble(runs: Iterable[Run]) -> RichText:
    """A span lasts for as long as neighbouring runs share its mark and every mark outside it."""
    pieces: list[str] = []
    spans: list[Span] = []
    opened: list[tuple[Mark, int]] = []
    current: Marks = ()
    offset = visible_until = 0
    for text, marks in chain((run for run in runs if run.text), [Run("")]):
        if marks != current:
            while current != marks[: len(current)]:
                mark, start = opened.pop()
                current = current[:-1]
                if visible_until > start:
                    spans.append(Span(mark.style, start, offset - start, mark.detail))
            opened += [(mark, offset) for mark in marks[len(current) :]]
            current = marks
        pieces.append(text)
        offset += utf16_length(text)
        if not is_blank(text):
            visible_until = offset
    # Inner spans closed first, and of two that cover the same text the outer must lead.
    spans.reverse()
    spans.sort(key=lambda span: (span.offset, -span.length))
    return RichText("".join(pieces), tuple(spans))
