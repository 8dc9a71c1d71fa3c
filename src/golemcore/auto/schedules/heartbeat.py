from typing import Any


class Heartbeat:
    def __init__(self, *needs: Any) -> None:
        pass

    async def tick(self, now: Any) -> None:
        pass

    async def close(self) -> None:
        pass
