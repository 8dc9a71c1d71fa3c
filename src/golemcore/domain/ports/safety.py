"""Guards on what comes in and what goes out."""

from typing import Protocol


class Mask(Protocol):
    def __call__(self, text: str, *, unfinished: bool = False) -> str:
        """Hide known secrets. Unfinished text also loses an ending that may grow into one."""
