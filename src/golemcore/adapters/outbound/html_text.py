"""HTML as the text that a reader would see. The result is plain text, and is never safe to put in a page."""

import re
from html import unescape

# bleach strips these tags and keeps what is between them.
_UNSEEN = re.compile(r"<(script|style|template)\b.*?(?:</\1\s*>|\Z)", re.IGNORECASE | re.DOTALL)
_LINE_END = re.compile(r"(?=<(?:br|/?(?:p|div|li|tr|h[1-6]))\b)", re.IGNORECASE)
_CELL_END = re.compile(r"(?=</t[dh]\b)", re.IGNORECASE)


def html_to_text(html: str) -> str:
    """Only for what really is HTML: in other text, `List<String>` would lose its second half."""
    import bleach

    spaced = _CELL_END.sub(" ", _LINE_END.sub("\n", _UNSEEN.sub("", html)))
    text = unescape(bleach.clean(spaced, tags=(), strip=True))
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))
