"""HTTP for the tools: pages at any address, which are guarded, and services at addresses that the owner chose."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from golemcore.adapters.outbound.documents import DocumentReader
from golemcore.adapters.outbound.web.transfer import HEADERS, body_of, talking_to
from golemcore.adapters.tls import tls_context
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.web import Page, Reach

if TYPE_CHECKING:
    import httpx

PAGE_SECONDS = 30
SERVICE_SECONDS = 15


class Shape(BaseModel):
    """The part of a service's JSON that we use."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


S = TypeVar("S", bound=Shape)


@dataclass(frozen=True)
class Answer:
    service: str
    status: int
    body: bytes

    def require_success(self) -> None:
        if self.status == 429:
            raise ToolError(f"{self.service} is limiting requests, or its quota is used up. Try later.")
        if self.status != 200:
            raise ToolError(f"{self.service} answered with HTTP {self.status}. Try later.")

    def read(self, shape: type[S]) -> S:
        self.require_success()
        try:
            return shape.model_validate_json(self.body)
        except ValidationError:
            raise ToolError(f"{self.service} answered in a form that cannot be read. Try later.") from None


class WebClient:
    def __init__(self, documents: DocumentReader | None = None, page_seconds: float = PAGE_SECONDS) -> None:
        self._documents = documents or DocumentReader()
        self._page_seconds = page_seconds
        self._services: httpx.AsyncClient | None = None

    async def fetch(self, url: str, reach: Reach) -> Page:
        from golemcore.adapters.outbound.web.download import download

        async with talking_to("The site", self._page_seconds):
            found = await download(url, reach)
        return Page(found.url, await self._documents.text(found.content, found.content_type, found.url))

    async def ask(
        self,
        service: str,
        url: str,
        *,
        query: Mapping[str, str | float] | None = None,
        form: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        """Unguarded, so never for an address from the model or a page. It follows no redirect."""
        self._services = self._services or _service_client()
        exchange = self._services.stream("POST" if form else "GET", url, params=query, data=form, headers=headers)
        async with talking_to(service, SERVICE_SECONDS), exchange as response:
            return Answer(service, response.status_code, await body_of(response))

    async def close(self) -> None:
        if self._services:
            await self._services.aclose()


def _service_client() -> "httpx.AsyncClient":
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    import httpx

    # Everyone shares this client, and a cookie would tie their searches together.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    return httpx.AsyncClient(verify=tls_context(), headers=HEADERS, cookies=no_cookies, timeout=None)
