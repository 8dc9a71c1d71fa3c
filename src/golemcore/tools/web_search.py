from typing import Any


async def web_search(query: str, *, search: Any) -> str:
    """Not written yet."""
    raise NotImplementedError
