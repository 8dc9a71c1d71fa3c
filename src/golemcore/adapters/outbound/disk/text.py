"""Reads and changes text in the encoding and line endings that a file already has."""

import codecs
import io
import os
import re
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import BinaryIO

from golemcore.domain.errors import ToolError
from golemcore.domain.ports.files import Page

SAMPLE = 8192
LONGEST_LINE = 5000
LARGEST_EDIT = 10_000_000
LARGEST_PDF = 20_000_000
PDF_SECONDS = 20
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE_END = r"(?:\r\n|(?<!\r)\n)"


def page(file: BinaryIO, first_line: int, most_lines: int | None, most_characters: int) -> Page:
    source = _pdf_lines(file) if _sample(file).startswith(b"%PDF-") else lines(file)
    taken: list[str] = []
    for line in islice(source, first_line - 1, None):
        most_characters -= len(line)
        if most_characters < 0 or len(taken) == most_lines:
            return Page(taken, more=True)
        taken.append(line)
    return Page(taken, more=False)


def lines(file: BinaryIO) -> Iterator[str]:
    """A very long line comes in pieces, which keeps memory flat and lets pages reach all of it."""
    encoding = "utf-8-sig" if _encoding(_sample(file)) == "utf-8" else "utf-16"
    with io.TextIOWrapper(file, encoding, errors="replace") as stream:
        yield from _pieces(stream)


def append(file: BinaryIO, text: str) -> None:
    encoding = _encoding(sample := _sample(file))
    file.seek(0, os.SEEK_END)
    file.write(_in_style_of(sample.decode(encoding, "replace"), text).encode(encoding, "replace"))


def edited(file: BinaryIO, old: str, new: str, everywhere: bool) -> tuple[bytes, int]:
    encoding = _encoding(_sample(file))
    if len(content := file.read(LARGEST_EDIT + 1)) > LARGEST_EDIT:
        raise ToolError(f"Only files up to {LARGEST_EDIT // 10**6} MB can be edited. Use the shell.")
    # Bytes that are not valid text go back as they came.
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    text = content.decode(encoding, errors)
    pattern = re.compile(_LINE_END.join(map(re.escape, re.split(r"\r?\n", old))))
    if not (first := pattern.search(text)):
        raise ToolError("old_text is not in the file. Read the file again, and copy the text with its exact spaces.")
    if not everywhere and pattern.search(text, first.start() + 1):
        raise ToolError("old_text is in the file more than once. Add some of the text around it, or set replace_all.")
    new = _in_style_of(text, new)
    if len(text) + sum(len(new) - len(match[0]) for match in pattern.finditer(text)) > 2 * LARGEST_EDIT:
        raise ToolError(f"That would make the file larger than {2 * LARGEST_EDIT // 10**6} MB. Replace less.")
    text, count = pattern.subn(new.replace("\\", r"\\"), text)
    return text.encode(encoding, errors), count


def _sample(file: BinaryIO) -> bytes:
    sample = file.read(SAMPLE)
    file.seek(0)
    return sample


def _encoding(sample: bytes) -> str:
    """One that leaves a BOM in the text."""
    if wide := _WIDE.get(sample[:2]):
        return wide
    if b"\0" in sample or sample.startswith(b"%PDF-"):
        raise ToolError("That is a binary file, not text. Work on it with the shell, or pass it on with send_file.")
    return "utf-8"


def _in_style_of(existing: str, text: str) -> str:
    mostly_crlf = 2 * existing.count("\r\n") > existing.count("\n")
    return re.sub(r"\r?\n", "\r\n" if mostly_crlf else "\n", text) if "\n" in existing else text


def _pieces(stream: io.TextIOBase) -> Iterator[str]:
    return iter(partial(stream.readline, LONGEST_LINE), "")


def _pdf_lines(file: BinaryIO) -> Iterator[str]:
    from pypdf import PdfReader

    if os.fstat(file.fileno()).st_size > LARGEST_PDF:
        raise ToolError(f"Only PDFs up to {LARGEST_PDF // 10**6} MB can be read. Split it with the shell.")
    deadline = time.monotonic() + PDF_SECONDS
    try:
        for number, sheet in enumerate(PdfReader(file).pages, 1):
            if time.monotonic() > deadline:
                raise TimeoutError
            text = sheet.extract_text().strip() or "(no text; it may be a scan)"
            yield from _pieces(io.StringIO(f"[Page {number}]\n{text}\n"))
    except Exception as error:  # A damaged PDF makes pypdf raise errors of every kind.
        raise ToolError("That PDF is damaged, locked or too slow to read. Try the shell, or ask for a copy.") from error
