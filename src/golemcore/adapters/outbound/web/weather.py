from typing import Any


class OpenMeteo:
    def __init__(self, *needs: Any) -> None:
        pass

    async def close(self) -> None:
        pass
