import pytest

from golemcore.adapters.inbound.richtext.markdown import render
from golemcore.adapters.inbound.richtext.splitting import split
from golemcore.adapters.inbound.richtext.text import RichText

from .rules import assert_sendable, styled


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("one two\n\nab\ncd ef", ["one two", "ab\ncd ef"]),
        ("one two\nab cd ef", ["one two", "ab cd ef"]),
        ("one two three four", ["one two", "three four"]),
        ("a\nbb cc dd ee", ["a", "bb cc dd ee"]),
        ("x" * 30, ["x" * 12, "x" * 12, "x" * 6]),
        ("a" + "😀" * 7, ["a" + "😀" * 5, "😀😀"]),
        ("👩‍👩‍👧" * 2, ["👩‍👩‍👧"] * 2),
        ("ab" + "🇩🇪" * 3, ["ab🇩🇪🇩🇪", "🇩🇪"]),
        ("a" + "\n" * 50 + "b", ["a", "b"]),
        (" \n\u200b", []),
    ],
)
def test_cuts_fall_at_the_best_break(text, parts):
    assert [part.text for part in split(RichText(text), max_units=12)] == parts


def test_long_code_keeps_its_lines_and_its_language():
    lines = [f"    total_{n} = combine(a < {n}, '😀_*_')" for n in range(300)]
    parts = split(render("```python\n" + "\n".join(lines) + "\n```"))
    assert len(parts) > 1
    assert "\n".join(part.text for part in parts).split("\n") == lines
    assert all(styled(part) == [("pre", part.text, "python")] for part in parts)


def test_code_that_fits_one_part_is_not_cut():
    parts = split(render("Some words first\n```\na\n\nb\nc\nd\n```"), max_units=22)
    assert [part.text for part in parts] == ["Some words first", "a\n\nb\nc\nd"]


def test_nested_styles_continue_across_a_cut():
    parts = split(render("> **one two**"), max_units=4)
    assert [styled(part) for part in parts] == [[("blockquote", word), ("bold", word)] for word in ("one", "two")]


def test_too_many_spans_make_more_parts_and_none_is_lost():
    assert [len(part.spans) for part in split(render("**a** b " * 250))] == [100, 100, 50]


def test_long_urls_are_spread_over_parts():
    parts = split(render(f"[a](https://example.com/{'x' * 500}) " * 40))
    assert sum(len(part.spans) for part in parts) == 40
    assert all(sum(len(span.detail) for span in part.spans) < 9000 for part in parts)


@pytest.mark.parametrize("markdown", ["😀" * 5000, "```\n" + "x" * 10_000, "e" + "\u0301" * 9000], ids=len)
def test_text_without_breaks_is_cut_hard(markdown):
    parts = split(render(markdown))
    for part in parts:
        assert_sendable(part)
    assert "".join(part.text for part in parts) == markdown.removeprefix("```\n")


def test_a_limit_that_no_emoji_fits_is_refused():
    with pytest.raises(ValueError, match="two UTF-16 units"):
        split(RichText("😀"), max_units=1)
