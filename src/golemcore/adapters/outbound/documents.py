"""Turns HTML, PDF, JSON and text into plain text.

Each document is parsed by a process of its own, which runs this module. So a hostile one costs only that process, and
the parsers never take up the server's memory.
"""

import asyncio
import codecs
import faulthandler
import io
import json
import os
import re
import sys
from contextlib import suppress
from copy import copy
from typing import Any
from urllib.parse import quote, urljoin

from golemcore.domain.errors import ToolError

SECONDS = 30
MEMORY_MB = 768
SIDE_BY_SIDE = 3
LONGEST_TEXT = 1_000_000
SHORT_PAGE = 500

# The child answers with an exit code and never with a message, which could quote the document.
BINARY, LOCKED, SCANNED = 10, 11, 12
_FAILURES = {
    BINARY: "That is binary content, such as an image or an archive. Only HTML, PDF, JSON and text can be read.",
    LOCKED: "That PDF needs a password. Ask for a copy without one.",
    SCANNED: "That PDF holds no text; it may be a scan. Look for another version.",
}
_BROKEN = "That document is damaged, or too complex to read. Look for another version."
_INHERITED = ("APPDATA", "HOME", "LD_LIBRARY_PATH", "PATH", "PYTHONHOME", "PYTHONPATH", "SYSTEMROOT")
_CHARSET = re.compile(r"""charset=["']?([\w-]+)""")
_CHARSET_IN_MARKUP = re.compile(r"""<(?:meta[^>]*charset|\?xml[^>]*encoding)=["']?([\w-]+)""", re.IGNORECASE)
_HTML_OPENING = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class DocumentReader:
    def __init__(self, seconds: float = SECONDS) -> None:
        self._seconds = seconds
        self._room = asyncio.Semaphore(SIDE_BY_SIDE)

    async def text(self, content: bytes, content_type: str = "", url: str = "") -> str:
        """`content_type` is a hint, and `url` the base of a page's links. A ToolError never quotes the document."""
        async with self._room:
            child = await asyncio.create_subprocess_exec(
                # Without -P, a file in the current folder could stand in for a library.
                *(sys.executable, "-P", "-m", __name__),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            )
            try:
                async with asyncio.timeout(self._seconds):
                    text, _ = await child.communicate(json.dumps([content_type, url]).encode() + b"\n" + content)
            except TimeoutError:
                raise ToolError(f"Reading that document took over {self._seconds:g} s. Look for another.") from None
            finally:
                if child.returncode is None:
                    child.kill()
                    await child.communicate()
        if child.returncode:
            raise ToolError(_FAILURES.get(child.returncode, _BROKEN))
        return text.decode(errors="replace")


def _text_of(content: bytes, content_type: str, url: str) -> str:
    # Servers often name the wrong type, so the content has the first word.
    if content[:1024].lstrip().startswith(b"%PDF-"):
        return _pdf_text(content)
    text = _decoded(content, content_type)
    if re.search(r"[\x00-\x06]", text[:4096]):
        sys.exit(BINARY)
    if re.match(r"\s*[\[{]", text):
        # Undoes the escapes that would hide links and most of the world's letters.
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), ensure_ascii=False)
    looks_like_html = _HTML_OPENING.match(text) and not content_type.startswith("text/plain")
    return _page_text(text, url) if "html" in content_type or looks_like_html else text


def _decoded(content: bytes, content_type: str) -> str:
    marked = [encoding for mark, encoding in _MARKS.items() if content.startswith(mark)]
    declared = _CHARSET.findall(content_type) + _CHARSET_IN_MARKUP.findall(content[:2048].decode("latin-1"))
    # As in browsers, Latin-1 means its Windows superset, which has the curly quotes.
    declared = ["cp1252" if name.lower() == "iso-8859-1" else name for name in declared]
    for encoding in (*marked, *declared, "utf-8"):
        with suppress(LookupError, UnicodeError):
            return content.decode(encoding)
    return content.decode("utf-8" if "utf-8" in map(str.lower, declared) else "cp1252", errors="replace")


def _pdf_text(content: bytes) -> str:
    from pypdf import PdfReader

    pdf = PdfReader(io.BytesIO(content))
    if pdf.is_encrypted and not pdf.decrypt(""):
        sys.exit(LOCKED)
    text = ""
    for number, page in enumerate(pdf.pages, 1):
        if words := page.extract_text().strip():
            text += f"[Page {number}]\n{words}\n\n"
        if len(text) > LONGEST_TEXT:
            break
    return text or sys.exit(SCANNED)


def _page_text(html: str, url: str) -> str:
    import trafilatura

    # The parser turns down a fragment.
    page = trafilatura.load_html(html if re.search(r"(?i)<html", html[:4096]) else f"<html><body>{html}</body></html>")
    if page is None:
        return ""
    title = " ".join(page.findtext(".//title", "").split())
    _make_links_absolute(page, url)
    text = trafilatura.extract(copy(page), output_format="markdown", include_links=True, favor_recall=True) or ""
    for unseen in page.xpath("//title | //script | //style | //template | //svg"):
        unseen.drop_tree()
    if len(text) < SHORT_PAGE or ("](" not in text and _is_mostly_links(page)):
        # With no article to find, what looks like clutter is the content: a list of links, a notice, a menu.
        text = _all_text(page)
    return text if not title or text.lstrip("# ").startswith(title) else f"# {title}\n\n{text}"


def _make_links_absolute(page: Any, url: str) -> None:
    with suppress(ValueError):
        url = urljoin(url, page.xpath("string(//base/@href)"))
    for link in page.xpath("//a[@href]"):
        target = link.attrib.pop("href").strip()
        with suppress(ValueError):
            if not target.startswith("#") and re.match(r"(?i)https?://|mailto:", target := urljoin(url, target)):
                link.set("href", re.sub(r"""[\s<>"`()\[\]\\]""", lambda found: quote(found[0]), target))
        if "href" not in link.attrib:
            link.drop_tag()


def _is_mostly_links(page: Any) -> bool:
    return 2 * sum(len(link.text_content().split()) for link in page.iter("a")) > len(page.text_content().split())


def _all_text(page: Any) -> str:
    for link in page.xpath("//a[@href]"):
        link.text, link.tail = f"[{link.text or ''}", f"]({link.get('href')}){link.tail or ''}"
    for cell in page.iter("td", "th"):
        cell.tail = f" {cell.tail or ''}"
    for block in page.iter("p", "div", "br", "li", "dt", "dd", "tr", "pre", "h1", "h2", "h3", "h4", "h5", "h6"):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return "\n".join(" ".join(words) for line in page.text_content().splitlines() if (words := line.split()))


def _convert_standard_input() -> None:
    # Ends this process even if the server died and cannot.
    faulthandler.dump_traceback_later(2 * SECONDS, exit=True)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))
    content_type, url = json.loads(sys.stdin.buffer.readline())
    text = _text_of(sys.stdin.buffer.read(), content_type.lower(), url).strip()
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}\n[Cut off after {LONGEST_TEXT:,} characters]"
    sys.stdout.buffer.write(text.encode(errors="replace"))


if __name__ == "__main__":
    _convert_standard_input()
