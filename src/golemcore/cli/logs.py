"""Log lines: one line each, with no secret and, unless debugging, no traceback."""

import logging
import traceback
from collections.abc import Callable


class SafeFormatter(logging.Formatter):
    def __init__(self, mask: Callable[[str], str], *, timed: bool, tracebacks: bool) -> None:
        super().__init__()
        self._mask = mask
        self._timed = timed
        self._tracebacks = tracebacks

    def format(self, record: logging.LogRecord) -> str:
        line = record.getMessage().strip()
        error = record.exc_info[1] if record.exc_info else None
        if error and not self._tracebacks:
            line += f" ({type(error).__name__}: {error}). BOT_LOG_LEVEL=debug shows where."
        line = " ".join(self._mask(line).splitlines())
        if error and self._tracebacks:
            line += "\n" + self._mask("".join(traceback.format_exception(error)))
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname} {line}" if self._timed else line


def set_up_logging(level: str = "warning", mask: Callable[[str], str] = str, *, timed: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(SafeFormatter(mask, timed=timed, tracebacks=level == "debug"))
    # Libraries keep to warnings: httpx, for one, logs each address, and Telegram's holds the bot token.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("golemcore").setLevel(level.upper())
