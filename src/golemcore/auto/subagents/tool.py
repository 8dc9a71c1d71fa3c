from typing import Any


async def delegate(*, team: Any) -> str:
    """Not written yet."""
    raise NotImplementedError
