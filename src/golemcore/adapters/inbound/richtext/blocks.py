"""Lays out a document's blocks: paragraphs, headings, lists, quotes, code and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from markdown_it.token import Token

from golemcore.adapters.inbound.richtext import tables
from golemcore.adapters.inbound.richtext.inline import InlineRenderer, references_used
from golemcore.adapters.inbound.richtext.parser import parser
from golemcore.adapters.inbound.richtext.runs import BOLD, QUOTE, Mark, Marks, Run, assemble
from golemcore.adapters.inbound.richtext.text import RichText, is_blank

_BULLETS = "•◦▪"
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_INDENT = "   "
_RULE = "──────────"
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}", re.ASCII)


def render_document(source: str) -> RichText:
    return assemble(_Layout(parser().parse(source)).runs())


@dataclass
class _List:
    first_number: str = ""
    number: int = 0

    def count(self, typed: str) -> int:
        """Numbers stay as typed, since the text may cite them. Only `1. 1. 1.` is counted up."""
        self.number = self.number + 1 if typed == self.first_number else int(typed)
        self.first_number = self.first_number or typed
        return self.number


class _Layout:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = iter(tokens)
        self._inline = InlineRenderer()
        self._definitions_in_use = set(references_used(tokens))
        self._runs: list[Run] = []
        self._lists: list[_List] = []
        self._quote_depth = 0
        self._in_quote_span = False
        self._gap = ""  # What parts the next block from the last.
        self._marker = ""  # A bullet or number that waits for its item's first block.

    def runs(self) -> list[Run]:
        for token in self._tokens:
            self._read(token)
        return self._runs

    def _read(self, token: Token) -> None:
        match token.type:
            case "paragraph_open":
                self._write(self._inline.runs(self._with_checkbox(next(self._tokens).children or [])))
                if token.hidden:  # The paragraphs of a tight list.
                    self._gap = "\n"
            case "heading_open":
                self._write(self._inline.runs(next(self._tokens).children, (BOLD,)))
            case "fence" | "code_block":
                self._code(token.content, token.info.strip())
            case "table_open":
                self._table(takewhile(lambda inner: inner.type != "table_close", self._tokens))
            case "hr":
                self._write([Run(_RULE)])
            case "definition":
                self._definition(token.meta)
            case "blockquote_open" | "blockquote_close":
                self._quote_depth += token.nesting
                self._in_quote_span &= self._quote_depth > 0
            case "bullet_list_open" | "ordered_list_open":
                self._flush_marker()
                self._lists.append(_List())
            case "bullet_list_close" | "ordered_list_close":
                self._lists.pop()
                if not self._lists:
                    self._gap = "\n\n"
            case "list_item_open" if token.info:
                self._marker = f"{self._lists[-1].count(token.info)}{token.markup} "
            case "list_item_open":
                self._marker = f"{_BULLETS[(len(self._lists) - 1) % len(_BULLETS)]} "
            case "list_item_close":
                self._flush_marker()

    def _with_checkbox(self, tokens: list[Token]) -> list[Token]:
        """Moves a task's `[x]` into its marker, where it replaces a bullet or follows a number."""
        if self._marker and tokens and tokens[0].type == "text" and (box := _CHECKBOXES.get(tokens[0].content[:4])):
            self._marker = box if self._marker[0] in _BULLETS else self._marker + box
            return [tokens[0].copy(content=tokens[0].content[4:]), *tokens[1:]]
        return tokens

    def _code(self, code: str, info: str) -> None:
        language = match[0] if info and (match := _LANGUAGE.fullmatch(info.split()[0])) else ""
        if info and (info != language or is_blank(code)):
            self._write([Run(info)])
            self._gap = "\n"
        if not is_blank(code):
            self._flush_marker()
            # No list indentation goes in, so the code can be copied as it is.
            self._start_block()
            self._runs.append(Run(code.rstrip().lstrip("\n"), (*self._quote, Mark("pre", language))))

    def _table(self, tokens: Iterator[Token]) -> None:
        rows: list[tables.Row] = []
        alignments: list[str] = []
        for token in tokens:
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                alignments.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
            elif token.type == "inline":
                rows[-1].append(tables.with_line_breaks(self._inline.runs(token.children)))
        if grid := tables.as_grid(rows, alignments):
            self._code(grid, "")
        else:
            for group in tables.as_groups(rows):
                self._write(group)

    def _definition(self, definition: dict[str, str]) -> None:
        if definition["id"] in self._definitions_in_use:
            # Links take the first definition of a label, so a second one is unused.
            self._definitions_in_use.remove(definition["id"])
        else:
            title = f" ({definition['title']})" if definition["title"] else ""
            self._write([Run(f"[{definition['label']}]: {definition['url']}{title}")])

    def _flush_marker(self) -> None:
        if self._marker:
            self._marker = self._marker.rstrip()
            self._write([])
            self._gap = "\n"

    def _write(self, runs: list[Run]) -> None:
        if not self._marker and all(is_blank(run.text) for run in runs):
            return
        self._start_block()
        # Quotes cannot nest, so the inner ones are drawn.
        bars = "│ " * (self._quote_depth - 1)
        margin = bars + _INDENT * len(self._lists)
        first_margin = margin.removesuffix(_INDENT) + self._marker if self._marker else margin
        self._marker = ""
        quote = self._quote
        self._runs.append(Run(first_margin, quote))
        self._runs += (Run(text.replace("\n", "\n" + margin), quote + marks) for text, marks in runs)

    def _start_block(self) -> None:
        if self._runs:
            self._runs.append(Run(self._gap, self._quote if self._in_quote_span else ()))
        self._gap = "\n\n"
        self._in_quote_span = self._quote_depth > 0

    @property
    def _quote(self) -> Marks:
        return (QUOTE,) if self._quote_depth else ()
