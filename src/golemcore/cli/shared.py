"""What the commands have in common. Heavy imports wait until a command runs, so that `--help` is quick."""

import gc
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from golemcore.cli.logs import set_up_logging
from golemcore.domain.errors import GolemError

if TYPE_CHECKING:
    from golemcore.container import Container
    from golemcore.settings import Settings

T = TypeVar("T")

LONGEST_LINE = 2_000_000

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
    # A turn makes thousands of objects that go by themselves, and need not each start a collection.
    gc.set_threshold(20_000)
    gc.enable()


def print_json(value: Any, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent, ensure_ascii=False, default=str), flush=True)


def print_text(text: str) -> None:
    """For text that others wrote, whose control characters must not reach the terminal."""
    from golemcore.security.unicode import reveal

    print(reveal(text))


def json_lines(stream: IO[bytes]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and its object, which has a `text`. Blank lines are passed over."""
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), b""), 1):
        if len(line) > LONGEST_LINE:
            raise GolemError(f"Line {number} is over the limit of {LONGEST_LINE:,} bytes; shorten it.")
        try:
            if not (text := line.decode("utf-8-sig").strip()):
                continue
            row = json.loads(text)
        except UnicodeDecodeError:
            raise GolemError(f"Line {number} is not UTF-8 text; save the file as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            cause = "it starts an array" if text.startswith("[") else getattr(error, "msg", "it is nested too deeply")
            raise GolemError(f"Line {number} is not valid JSON ({cause}); write one object on each line.") from None
        if not isinstance(row, dict) or not isinstance(row.get("text"), str):
            raise GolemError(f'Line {number} is not one JSON object with a "text"; correct it.')
        yield number, row


def progress(title: str) -> Callable[[int, int], None]:
    """Reports long work on standard error, and says nothing of work that is over within a second."""
    shown = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > 1:
            shown = time.monotonic()
            print(f"{title}: {done:,} of {total:,}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)

    return report
