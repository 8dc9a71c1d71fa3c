"""Removes characters that hide text, and keeps the invisible ones that spelling and emoji need."""

import re
import unicodedata

_HIDING = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"  # controls, apart from tab and line ends
    "\xad\u034f\u115f\u1160\u17b4\u17b5\u200b\u2060-\u2065\u206a-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb"  # blanks
    "\u202a-\u202e\u2066-\u2069"  # direction overrides, which reorder what is shown
    "\ud800-\udfff\U0001d173-\U0001d17a\U000e0000-\U000e007f]"  # stray surrogates, and tags that spell hidden ASCII
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_REGION_FLAG = re.compile(
    "(\U0001f3f4\U000e0067\U000e0062"
    "(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074|\U000e0077\U000e006c\U000e0073)\U000e007f)"
)
_JOINERS = re.compile("[\u061c\u180e\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
_LOOK_ALIKES = str.maketrans("авсԁеһніјкморԛѕтуԝхαβεικνορτυχıɡ", "abcdehhijkmopqstywxabeikvoptuxig")
_PAIRS = {"\ufe0f\u200d", "\u200c\u200d", "\u200d\u200c"}


def reveal(text: str) -> str:
    """The text as a reader sees it. Nothing visible changes, so code, `x²`, joined emoji and Persian stay as typed."""
    pieces = _REGION_FLAG.split(_TERMINAL_COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))
    pieces[::2] = [_JOINERS.sub(_needed, _HIDING.sub("", piece)) for piece in pieces[::2]]
    return "".join(pieces)


def _needed(run: re.Match[str]) -> str:
    """A joiner, selector or direction mark means something beside non-ASCII text. A run of them is a code."""
    before, after = run.string[max(run.start() - 1, 0) : run.start()], run.string[run.end() : run.end() + 1]
    if (before + after).isascii():
        return ""
    return run[0][:2] if run[0][:2] in _PAIRS else run[0][0]


def folded(text: str) -> str:
    """A copy for checks alone: in lower case, without accents or hidden characters, and with look-alikes as Latin."""
    if text.isascii():
        return " ".join(text.lower().split())
    plain = unicodedata.normalize("NFKD", _JOINERS.sub("", _HIDING.sub("", text))).casefold()
    return " ".join("".join(c for c in plain if not unicodedata.combining(c)).translate(_LOOK_ALIKES).split())


def spelt_out(text: str) -> str:
    """For an approval, where nothing may be invisible: such characters are shown as their escapes."""
    return "".join(
        c if c in "\n\t" or (c.isprintable() and not _HIDING.match(c)) else c.encode("unicode_escape").decode()
        for c in text
    )
