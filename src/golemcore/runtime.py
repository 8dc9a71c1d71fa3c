"""The life of a running assistant: start, serve, and stop cleanly."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from golemcore.adapters.threads import detached
from golemcore.adapters.tls import tls_context
from golemcore.container import Container
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.channels import Service

GRACE = 1.5


@asynccontextmanager
async def running(container: Container) -> AsyncIterator[Container]:
    container.workspace().prepare()
    conversations = container.conversations()
    try:
        yield container
    finally:
        await container.team().close()
        await container.schedule_driver().close()
        await container.triage().close()
        await conversations.close()
        await container.compaction().close()
        await container.knowledge().close()
        await container.courier().close(GRACE)
        await container.mcp_client().close()
        await container.browser().close()
        await container.web().close()
        await container.speech().close()
        await container.skill_index().close()
        await container.library().close()
        await container.vectors().close()
        await container.encoder().close()
        await container.recall().close()
        await container.direct().close()
        await container.local().close()
        await container.database().close()


def warm_up(container: Container) -> None:
    """Begin, on other threads, what the first message would otherwise wait for."""
    if container.settings().skills.matcher:
        container.encoder().load()
    detached(tls_context)


async def serve(container: Container, stop: asyncio.Event) -> None:
    """Run every service until told to stop. A turn that is cut off then goes on at the next start."""
    container.http_token()
    http = container.http()
    lock = container.workspace().lock("serve")
    try:
        # Another command may hold it for an instant, to see whether a server runs.
        lock.acquire(timeout=0.5)
    except TimeoutError:
        await http.close()
        raise GolemError(
            "Another `golemcore serve` uses this workspace; stop it, or set another STORAGE_PATH."
        ) from None
    warm_up(container)
    container.prompt_files().sections()
    for owner in await container.history().owners() if container.settings().memory.rag_enabled else ():
        container.knowledge().catch_up(owner)
    services: list[Service] = [http, *container.channels(), container.scheduler()]
    stopping = asyncio.create_task(stop.wait())
    tasks = [asyncio.create_task(work) for work in (container.courier().watch(), *(s.run() for s in services))]
    try:
        done, _ = await asyncio.wait([stopping, *tasks], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in (stopping, *tasks):
            task.cancel()
        await asyncio.wait([stopping, *tasks])
        await container.conversations().close(GRACE)
        await container.courier().close(GRACE)
        for service in services:
            await service.close()
        lock.release()
