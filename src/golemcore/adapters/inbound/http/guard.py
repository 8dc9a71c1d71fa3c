"""What every request passes before its body is read: the token, and the limit on size."""

import hmac
from collections.abc import Collection

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Guard:
    """The token is asked for on loopback too: a proxy makes every caller look local, and web pages can post there."""

    def __init__(self, app: ASGIApp, token: str, open_paths: Collection[str], largest_body: int) -> None:
        self._app = app
        self._token = token.encode()
        self._open_paths = open_paths
        self._largest_body = largest_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A webhook has a secret and a limit of its own.
        if scope["path"].startswith("/webhooks/"):
            await self._app(scope, receive, send)
            return
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        signed_in = scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode("latin-1"), self._token)
        if not signed_in and scope["path"] not in self._open_paths:
            detail = "The token is missing or wrong; send the header `Authorization: Bearer <BOT_HTTP_TOKEN>`."
            await JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            return
        received = 0

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._largest_body:
                raise HTTPException(413, f"The request is over the limit of {self._largest_body:,} bytes; send less.")
            return message

        await self._app(scope, bounded, send)
