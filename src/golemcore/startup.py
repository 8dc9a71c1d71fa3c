"""Keeps libraries from loading what we never use."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def not_importing(*modules: str) -> Iterator[None]:
    """Within the block these modules look absent, so a library skips its optional support for them."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
