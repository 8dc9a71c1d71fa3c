"""Reads DuckDuckGo's page of results for browsers without scripts. It has no API for them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qs

from golemcore.domain.ports.web import Hit


@dataclass
class _Result:
    url: str
    title: list[str] = field(default_factory=list)
    snippet: list[str] = field(default_factory=list)


class _ResultsPage(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.results: list[_Result] = []
        self.says_none = False
        self._in_advert = False
        self._filling: list[str] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        classes = (attributes.get("class") or "").split()
        self.says_none |= "no-results" in classes or "result--no-result" in classes
        if "result" in classes:
            self._in_advert = "result--ad" in classes
        if self._in_advert:
            return
        if "result__a" in classes:
            self.results.append(_Result(_unwrapped(attributes.get("href") or "")))
            self._filling = self.results[-1].title
        elif "result__snippet" in classes and self.results:
            self._filling = self.results[-1].snippet

    def handle_endtag(self, tag: str) -> None:
        if tag in ("a", "div"):
            self._filling = None

    def handle_data(self, data: str) -> None:
        if self._filling is not None:
            self._filling.append(data)


def hits_on(html: str) -> list[Hit] | None:
    """None where the page neither lists results nor says that there are none, as a challenge does."""
    page = _ResultsPage()
    page.feed(html)
    hits = [Hit("".join(result.title), result.url, "".join(result.snippet)) for result in page.results]
    return hits if hits or page.says_none else None


def _unwrapped(link: str) -> str:
    path, _, query = link.partition("?")
    return parse_qs(query).get("uddg", [link])[0] if path.endswith("//duckduckgo.com/l/") else link
