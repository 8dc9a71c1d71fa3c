"""Renders what is inside a paragraph: emphasis, code, links and images."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from markdown_it.token import Token

from golemcore.adapters.inbound.richtext.links import link_target
from golemcore.adapters.inbound.richtext.runs import BOLD, CODE, Mark, Marks, Run, is_linked, plain, with_mark
from golemcore.adapters.inbound.richtext.text import is_blank

_EMPHASIS = {"strong_open": BOLD, "em_open": Mark("italic"), "s_open": Mark("strikethrough")}


class InlineRenderer:
    """Serves one document, as it remembers which link definitions it has spelled out."""

    def __init__(self) -> None:
        self._spelled_out: set[str] = set()

    def runs(self, tokens: Iterable[Token] | None, marks: Marks = ()) -> list[Run]:
        runs: list[Run] = []
        # A stack in place of recursion, because emphasis nests without limit.
        stack = [marks]
        stream = iter(tokens or ())
        for token in stream:
            match token.type:
                case "softbreak" | "hardbreak":
                    runs.append(Run("\n", stack[-1]))
                case "code_inline":
                    runs.append(Run(token.content, with_mark(stack[-1], CODE)))
                case "link_open":
                    runs += self._link(token, str(token.attrs["href"]), _inside(token, stream), stack[-1])
                case "image":
                    runs += self._link(token, str(token.attrs["src"]), token.children or [], stack[-1])
                case kind if kind in _EMPHASIS:
                    stack.append(with_mark(stack[-1], _EMPHASIS[kind]))
                case _ if token.nesting < 0:
                    stack.pop()
                case _:
                    runs.append(Run(token.content, stack[-1]))
        return runs

    def _link(self, token: Token, address: str, label: list[Token], marks: Marks) -> list[Run]:
        target = None if is_linked(marks) else link_target(address)
        label_marks = with_mark(marks, Mark("text_link", target)) if target else marks
        runs = self.runs(label, label_marks)
        if token.markup == "autolink":
            # To CommonMark, the end of `List<std::string>` is a link too.
            return runs if target else [Run("<", marks), *runs, Run(">", marks)]

        reference = token.meta.get("label", "")
        if is_blank(plain(runs)):
            runs = [Run(reference.lower() or address, label_marks)]
        # Once is enough, and a long definition that is used often would make the output quadratic.
        if reference in self._spelled_out:
            return runs
        if reference:
            self._spelled_out.add(reference)
        address = address.removeprefix("mailto:")
        asides = ("" if target else address, str(token.attrs.get("title", "")))
        shown = plain(runs).removeprefix("mailto:")
        return runs + [Run(f" ({aside})", marks) for aside in asides if aside and aside != shown]


def _inside(opening: Token, stream: Iterator[Token]) -> list[Token]:
    """Takes a link's label from the stream, and its closing token with it."""
    return list(takewhile(lambda token: token.type != "link_close" or token.level != opening.level, stream))


def references_used(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type in ("link_open", "image") and "label" in token.meta:
            yield token.meta["label"]
        if token.children:
            yield from references_used(token.children)
