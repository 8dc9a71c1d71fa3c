"""markdown-it, with rules added wherever it would drop text, misread code or take quadratic time."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

_MAX_RUN_ON_LINES = 12

_LITERAL = re.compile(
    r"""
      __[a-z][a-z0-9]*(?:_[a-z0-9]+){0,8}__(?!\w)                   # __init__.py
    | (?<=[A-Za-z0-9)]) (?: \*(?=[A-Za-z0-9(]) | \*\*(?=[0-9]) )    # 2*3*4 and x**2
    | (?<=/) \*\*?(?=[/.]\S)                                        # src/**/*.py
    | (?<=[A-Za-z0-9\]]) \[ (?=\w{1,40}\]\([\w ,]{0,80}\))          # handlers[0](event)
    | \[(?=\^)                                                      # [^1], a footnote
    | \*{8,} | _{8,} | ~{8,} | \[{8,}                               # ornament, which is slow to parse
    """,
    re.VERBOSE,
)
_CELL_BORDER = re.compile(r"\\.|`[^`]*`|(\|)")


class _Parser(MarkdownIt):
    """Hands over every link as it was typed, so that one that cannot be followed can still be read."""

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link


@cache
def parser() -> MarkdownIt:
    # With HTML off, a tag and `List<String>` are both ordinary text.
    markdown = _Parser("commonmark", {"html": False, "inline_definitions": True, "store_labels": True})
    markdown.enable(["table", "strikethrough"])
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    markdown.block.ruler.before("blockquote", "too_deep", _too_deep)
    markdown.block.ruler.before("blockquote", "runs_on", _runs_on, {"alt": ["blockquote", "reference"]})
    markdown.inline.ruler.after("text", "literal", _literal)
    return markdown


def _literal(state: StateInline, silent: bool) -> bool:
    """Keeps punctuation that a model means as code or arithmetic, though CommonMark reads it as markup."""
    # Silent passes look for the end of a link's label, and must see every bracket to pair them.
    if silent or not (match := _LITERAL.match(state.src, state.pos, state.posMax)):
        return False
    state.push("text", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it discards what lies past its nesting limit, so the last level reads further markers as text."""
    levels_in_a_list = 2
    too_deep = state.level + levels_in_a_list >= state.md.options.maxNesting
    return too_deep and rules_block.paragraph(state, start, end, silent)


def _runs_on(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Ends a long quote at a line without `>`, and a long link definition, as both can take quadratic time."""
    return silent and state.parentType in ("blockquote", "reference") and line - state.line > _MAX_RUN_ON_LINES


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The stock rule reads the head. It would drop a long row's last cells and pad a short row without bound."""
    line = start + 2
    if not rules_block.table(state, start, min(line, end), silent):
        return False
    if silent:
        return True
    closing = state.tokens.pop()
    state.parentType, outer = "table", state.parentType
    columns = len(_cells(_line(state, start + 1)))
    while line < end and _is_row(state, line, end):
        cells = _cells(_line(state, line))
        state.push("tr_open", "tr", 1)
        for cell in (*cells[: columns - 1], "|".join(cells[columns - 1 :])):
            state.push("inline", "", 0).content = cell.strip().replace("\\|", "|")
        state.push("tr_close", "tr", -1)
        line += 1
    state.tokens.append(closing)
    state.line, state.parentType = line, outer
    return True


def _is_row(state: StateBlock, line: int, end: int) -> bool:
    return (
        "|" in _line(state, line)
        and state.sCount[line] >= state.blkIndent
        and not state.is_code_block(line)
        and not any(
            starts_block(state, line, end, True) for starts_block in state.md.block.ruler.getRules("blockquote")
        )
    )


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()


def _cells(row: str) -> list[str]:
    """Models seldom escape a pipe inside backticks, so none there is a border."""
    row = row.removeprefix("|")
    borders = [match.start() for match in _CELL_BORDER.finditer(row) if match[1]]
    cells = [row[left + 1 : right] for left, right in zip([-1, *borders], [*borders, len(row)], strict=True)]
    return cells if cells[-1] else cells[:-1]
