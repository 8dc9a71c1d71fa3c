"""`golemcore serve`"""

import logging
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from golemcore.cli.shared import EnvFile, assemble, read_settings, settle_in
from golemcore.domain.errors import GolemError

if TYPE_CHECKING:
    from golemcore.settings import Settings

log = logging.getLogger(__name__)


def serve(context: typer.Context, env_file: EnvFile = None) -> None:
    """Run Telegram, the HTTP API and the scheduler. SIGHUP reloads the settings."""
    import asyncio

    settings: Settings | None = read_settings(context, env_file)
    while settings:
        settings = asyncio.run(_serve(settings, lambda: read_settings(context, env_file)))


async def _serve(settings: "Settings", reread: Callable[[], "Settings"]) -> "Settings | None":
    """Serve until a signal. Returns the settings to start again with, after a reload."""
    import asyncio

    from golemcore import runtime

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    following: Settings | None = None

    def on_signal(number: int) -> None:
        nonlocal following
        try:
            following = None if number in (signal.SIGINT, signal.SIGTERM) else reread()
        except GolemError as error:
            log.error("%s The settings in force stay as they are.", error)
        else:
            stop.set()

    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], lambda number, _: loop.call_soon_threadsafe(on_signal, number))
    async with runtime.running(assemble(settings, server=True)) as container:
        loop.call_later(3, settle_in)
        await runtime.serve(container, stop)
    log.info("Reloading." if following else "Stopped.")
    return following
