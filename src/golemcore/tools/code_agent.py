from typing import Any


async def code_agent(*, cli: Any, folders: Any, outside_files: Any, policy: Any, events: Any) -> str:
    """Not written yet."""
    raise NotImplementedError
