from typing import Any


async def schedule(*, book: Any, policy: Any) -> str:
    """Not written yet."""
    raise NotImplementedError
