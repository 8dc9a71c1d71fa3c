"""Slow blocking work that must not hold up the program's exit."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def detached(work: Callable[[], T]) -> "Future[T]":
    """Start the work in a daemon thread. Python waits for a pool's threads at exit, even through a download."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def finished(future: "Future[T]") -> T:
    """Wait for detached work, which goes on for other waiters if this one is cancelled."""
    return future.result() if future.done() else await asyncio.wrap_future(future)
