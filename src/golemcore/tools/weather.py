from typing import Any


async def weather(location: str, *, forecasts: Any) -> str:
    """Not written yet."""
    raise NotImplementedError
