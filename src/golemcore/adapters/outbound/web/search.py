from typing import Any


class WebSearch:
    def __init__(self, *needs: Any) -> None:
        pass

    async def close(self) -> None:
        pass
