"""OpenAI-compatible endpoints over httpx, which costs a fraction of LiteLLM's time and memory."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from golemcore.adapters.outbound.llm.decoding import Decoder
from golemcore.adapters.outbound.llm.encoding import Json
from golemcore.adapters.outbound.llm.endpoints import Endpoint
from golemcore.adapters.outbound.llm.failures import failure, unreachable
from golemcore.adapters.tls import tls_context
from golemcore.domain.errors import ModelKeyError

if TYPE_CHECKING:
    import httpx

CONNECT_TIMEOUT = 10


class DirectTransport:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._clients: dict[str, httpx.AsyncClient] = {}

    async def stream(self, endpoint: Endpoint, model: str, body: Json, decoder: Decoder) -> None:
        async with self._request(endpoint, model, "chat/completions", body) as response:
            if "json" in response.headers.get("content-type", ""):
                _feed(decoder, model, await response.aread())
                return
            done = False
            async for line in _lines(response.aiter_bytes()):
                if line.startswith(b"data:") and (data := line[5:].strip()):
                    done = done or data == b"[DONE]"
                    if not done:
                        _feed(decoder, model, data)
            if not done and not decoder.finish_reason:
                raise unreachable(model, "broke off its answer")

    async def models(self, endpoint: Endpoint, provider: str) -> list[str]:
        async with self._request(endpoint, f"{provider}/auto", "models", None) as response:
            return [str(model["id"]) for model in json.loads(await response.aread())["data"] or []]

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    @asynccontextmanager
    async def _request(
        self, endpoint: Endpoint, model: str, path: str, body: Json | None
    ) -> AsyncIterator["httpx.Response"]:
        import httpx

        if endpoint.key and not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise ModelKeyError(f"The API key for {model} holds characters that no key has; paste it again.")
        headers = {"content-type": "application/json"}
        headers |= {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") if body else None
        try:
            method, url = "POST" if body else "GET", f"{endpoint.url}/{path}"
            async with self._client(endpoint.url).stream(method, url, content=content, headers=headers) as response:
                if not response.is_success:
                    await response.aread()
                    raise failure(model, response.status_code, response.text, response.headers)
                yield response
        except httpx.TimeoutException:
            raise unreachable(model, "did not answer in time") from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise unreachable(model, "could not be reached") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise unreachable(model, "sent something that is not a model's answer") from error

    def _client(self, url: str) -> "httpx.AsyncClient":
        import httpx

        if url not in self._clients:
            self._clients[url] = httpx.AsyncClient(
                verify=tls_context(),
                timeout=httpx.Timeout(self._timeout, connect=CONNECT_TIMEOUT),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=30),
                # A proxy cannot reach this machine's own servers, and must not see their keys.
                trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
            )
        return self._clients[url]


async def _lines(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Split on newlines alone. httpx also splits on U+2028, which JSON text may hold."""
    rest = b""
    async for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            yield line
    yield rest


def _feed(decoder: Decoder, model: str, data: bytes) -> None:
    chunk = json.loads(data)
    # Once the stream has begun, a failure can only arrive inside it.
    if error := chunk.get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        raise failure(model, code if isinstance(code, int) else 500, json.dumps(error), {})
    decoder.feed(chunk)
