"""Keeps the start and the end of a stream of any length."""

DRAIN_SECONDS = 0.5
"""How long a pipe is read after the job's end, in case something still holds it open."""


class BoundedOutput:
    def __init__(self, limit: int) -> None:
        self._head_size = limit // 2
        self._tail_size = limit - self._head_size
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        room = self._head_size - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = max(0, len(self._tail) - self._tail_size)
        del self._tail[:excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[... {self._dropped:,} bytes left out ...]\n" if self._dropped else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")
