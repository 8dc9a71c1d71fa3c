"""What the commands have in common. Heavy imports wait until a command runs, so that `--help` is quick."""

import gc
import json
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from golemcore.cli.logs import set_up_logging

if TYPE_CHECKING:
    from golemcore.container import Container
    from golemcore.settings import Settings

T = TypeVar("T")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EnvFile = Annotated[Path | None, typer.Option(help="Read this file in place of .env.", show_default=False)]


def read_settings(context: typer.Context, env_file: Path | None = None) -> "Settings":
    from golemcore.adapters.outbound.config import load_settings

    return load_settings(os.environ, env_file or context.find_root().params.get("env_file"))


def assemble(settings: "Settings", *, server: bool = False) -> "Container":
    from golemcore.container import Container

    container = Container(settings=settings)
    level = settings.agent.log_level
    set_up_logging(level if server or level != "info" else "warning", container.secrets(), timed=server)
    return container


def within(settings: "Settings", work: Callable[["Container"], Awaitable[T]]) -> T:
    """Do one piece of work in a running assistant."""
    import asyncio

    from golemcore.runtime import running

    async def run() -> T:
        async with running(assemble(settings)) as container:
            return await work(container)

    return asyncio.run(run())


def settle_in() -> None:
    """Collect garbage from now on, without ever walking through what start-up made."""
    gc.freeze()
    gc.enable()


def print_json(value: Any, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent, ensure_ascii=False, default=str), flush=True)


def print_text(text: str) -> None:
    """For text that others wrote, whose control characters must not reach the terminal."""
    from golemcore.security.unicode import reveal

    print(reveal(text))
