"""Shows a turn as it happens. A pipe gets the final answer alone, so a retry never doubles its text."""

import re
import sys

from golemcore.domain.model.events import Asked, Drafted, Event, Finished, Told, ToolRunning
from golemcore.domain.model.messages import Ending

# Escape sequences in a model's answer could rewrite the screen or the clipboard.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Screen:
    def __init__(self) -> None:
        self._live = sys.stdout.isatty()
        self._line = ""
        self._earlier: list[str] = []

    def show(self, event: Event, *, own: bool = True) -> None:
        """Events that are not the caller's `own` belong to a turn that an earlier run left unfinished."""
        match event:
            case Drafted(text) if self._live:
                self._grow(text.strip())
            case ToolRunning(name, detail) if self._live:
                self._end_line()
                print(f"\x1b[2m· {name} {_CONTROLS.sub('', detail)}\x1b[0m", file=sys.stderr)
            case Asked(question):
                choices = "  ".join(
                    f"[{'#' * (len(question.choices) == 1)}{number}] {choice}"
                    for number, choice in enumerate(question.choices, 1)
                )
                self.aside(f"{question.text}\n{choices}")
            case Told(reply):
                self.aside(reply.text)
            case Finished(outcome) if outcome.ending is Ending.ANSWERED and (own or self._live):
                text = outcome.text
                # The earlier stages of a pipeline are on the screen already.
                for stage in self._earlier:
                    text = text.removeprefix(f"{stage}\n\n")
                self._grow(text)
                self._end_line()
                self._earlier.clear()
            case Finished(outcome):
                self.aside(outcome.text if own else f"From earlier: {outcome.text}")

    def aside(self, text: str) -> None:
        """What is not the answer goes to standard error."""
        self._end_line()
        print(_CONTROLS.sub("", text), file=sys.stderr, flush=True)

    def _grow(self, text: str) -> None:
        if not text.startswith(self._line):
            self._end_line()
        added = text[len(self._line) :]
        print(_CONTROLS.sub("", added) if self._live else added, end="", flush=True)
        self._line = text

    def _end_line(self) -> None:
        if self._line:
            print(flush=True)
            self._earlier.append(self._line)
        self._line = ""
