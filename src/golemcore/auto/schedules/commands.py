from typing import Any


async def cron(turn: Any, argument: str, *, book: Any) -> str:
    """Not written yet."""
    raise NotImplementedError
