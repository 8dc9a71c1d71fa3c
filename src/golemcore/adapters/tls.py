"""One TLS context for every client, because loading the trusted roots takes tens of milliseconds."""

import ssl
from functools import cache


@cache
def tls_context() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()
