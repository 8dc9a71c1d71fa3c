import os
import sys
import warnings
from contextlib import AsyncExitStack
from unittest.mock import patch

import pytest

from golemcore.adapters.outbound.llm.endpoints import Endpoints
from models.fence import FENCE
from models.kit import NO_MODELS, PROVIDERS


@pytest.fixture(autouse=True)
def isolated(encoder):
    """No real key or proxy is in sight, nothing but a stand-in can be reached, and LiteLLM's variables are undone."""
    # LiteLLM sets these filters as it loads, and pytest undoes them after each test.
    warnings.filterwarnings("ignore", message=".*(`ReadOnly` qualifier|attribute on the instance is deprecated)")
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "SYSTEMROOT") if name in os.environ}
    with patch.dict(os.environ, kept, clear=True), FENCE:
        yield
    if litellm := sys.modules.get("litellm"):
        # Its pooled connections belong to this test's event loop.
        litellm.in_memory_llm_clients_cache.flush_cache()
        vars(litellm).pop("module_level_aclient", None)
    assert FENCE.stopped == []


@pytest.fixture
async def serve():
    """Starts a provider's stand-in."""
    async with AsyncExitStack() as running:

        async def serve(name):
            server = await running.enter_async_context(PROVIDERS[name].stand_in())
            FENCE.ports.add(server.port)
            return server

        yield serve


@pytest.fixture
def connect(serve, start, monkeypatch):
    """Starts the named providers' stand-ins, and an assistant that has only their keys and addresses."""

    async def connect(*names, **settings):
        servers, given = [await serve(name) for name in names], {}
        for name, server in zip(names, servers, strict=True):
            given |= PROVIDERS[name].settings(server)
        if "openai" in names:
            # This stand-in plays OpenAI itself, though its address is not OpenAI's.
            monkeypatch.setattr(Endpoints, "custom_openai", False)
        return await start(llm=None, **NO_MODELS | given | settings), *servers

    return connect
