"""Lays a table out for a phone: a grid if it is narrow, and otherwise a labelled group for each row."""

import re
from collections.abc import Iterator

from wcwidth import wcswidth

from golemcore.adapters.inbound.richtext.runs import CODE, Run, in_bold, is_linked, plain
from golemcore.adapters.inbound.richtext.text import is_blank

Cell = list[Run]
Row = list[Cell]

_PHONE_COLUMNS = 36  # A longer monospace line wraps, which wrecks a grid.
_MAX_LABEL = 40
_GAP = "  "
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def with_line_breaks(cell: Cell) -> Cell:
    """`<br>` is the only way to break a line in a cell, and models use it freely."""
    return [run if CODE in run.marks else Run(_LINE_BREAK.sub("\n", run.text), run.marks) for run in cell]


def as_grid(rows: list[Row], alignments: list[str]) -> str | None:
    """The table as monospace text, or None if it is too wide or holds what monospace text cannot show."""
    widths = [1] * len(alignments)
    for row in rows:
        for column, cell in enumerate(row):
            if not all(map(_fits_a_grid, cell)):
                return None
            widths[column] = max(widths[column], wcswidth(plain(cell)))
        if sum(widths) + len(_GAP) * (len(widths) - 1) > _PHONE_COLUMNS:
            return None
    head, *body = (_GAP.join(map(_padded, map(plain, row), widths, alignments)).rstrip() for row in rows)
    return "\n".join([head, _GAP.join("-" * width for width in widths), *body]).strip("\n")


def _fits_a_grid(run: Run) -> bool:
    struck_out = any(mark.style == "strikethrough" for mark in run.marks)
    return not (struck_out or is_linked(run.marks) or "\n" in run.text or "\t" in run.text)


def _padded(text: str, width: int, alignment: str) -> str:
    room = width - wcswidth(text)
    left = {"right": room, "center": room // 2}.get(alignment, 0)
    return " " * left + text + " " * (room - left)


def as_groups(rows: list[Row]) -> Iterator[list[Run]]:
    """A paragraph for each row, with a `Label: value` line for each cell and the first line in bold."""
    head, *body = rows
    labels = [_label(cell) for cell in head]
    filled = {column for row in body for column, cell in enumerate(row) if not is_blank(plain(cell))}
    if not all(_label_says_all(cell, column in filled) for column, cell in enumerate(head)):
        yield _joined([in_bold(cell) for cell in head if not is_blank(plain(cell))], " · ")
    for row in body:
        lines = [[Run(label), *cell] for label, cell in zip(labels, row, strict=False) if not is_blank(plain(cell))]
        if lines:
            yield _joined([in_bold(lines[0]), *lines[1:]], "\n")


def _label(heading: Cell) -> str:
    text = " ".join(plain(heading).split())
    if len(text) > _MAX_LABEL:
        text = text[:_MAX_LABEL].rsplit(" ", 1)[0] + "…"
    return f"{text.removesuffix(':')}: " if text else ""


def _label_says_all(heading: Cell, is_used: bool) -> bool:
    text = plain(heading)
    return is_blank(text) or (is_used and len(text) <= _MAX_LABEL and not any(is_linked(run.marks) for run in heading))


def _joined(cells: list[Cell], separator: str) -> list[Run]:
    return [run for cell in cells for run in (Run(separator), *cell)][1:]
