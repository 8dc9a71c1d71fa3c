"""What Telegram demands of a message, written apart from the code that has to satisfy it."""

from golemcore.adapters.inbound.richtext.text import RichText, Span


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def covered(rich: RichText, span: Span) -> str:
    """Raises if the span cuts a surrogate pair."""
    return rich.text.encode("utf-16-le")[2 * span.offset : 2 * span.end].decode("utf-16-le")


def styled(rich: RichText) -> list[tuple[str, ...]]:
    return [(span.style, covered(rich, span), *([span.detail] if span.detail else [])) for span in rich.spans]


def assert_sendable(part: RichText, max_units: int = 4096, max_spans: int = 100) -> None:
    assert part.text.strip()
    assert "\0" not in part.text
    assert units(part.text) <= max_units
    assert len(part.spans) <= max_spans
    around: list[Span] = []
    for span in part.spans:
        assert 0 <= span.offset < span.end <= units(part.text)
        assert covered(part, span).strip()
        around = [outer for outer in around if outer.end > span.offset]
        assert all(outer.offset <= span.offset and span.end <= outer.end for outer in around)
        styles = {outer.style for outer in around}
        assert not styles & {span.style, "code", "pre"}
        if span.style in ("code", "pre", "blockquote"):
            assert styles <= {"blockquote"}
        if span.style == "text_link":
            assert span.detail.lower().startswith(("http://", "https://", "tg://"))
        around.append(span)
