from golemcore.domain.errors import GolemError


class SpeechEngines:
    def __init__(self, *needs: object) -> None:
        pass

    async def transcribe(self, audio: bytes, name: str) -> str:
        raise GolemError("No engine is at hand.")

    async def speak(self, markdown: str) -> bytes:
        raise GolemError("No engine is at hand.")

    async def close(self) -> None:
        pass
