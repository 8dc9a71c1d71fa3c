"""Knows the secret values of this installation, and hides them wherever text leaves or is kept."""

import re
from collections.abc import Mapping

MASK = "[secret hidden]"
SHORTEST = 8
_SECRET_NAME = re.compile(r"(?:^|_)(?:APIKEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD)$", re.IGNORECASE)
# Local servers take any key, so people set words such as "not-needed", which must not vanish from answers.
_PLACEHOLDER = re.compile(r"[a-z-]{1,15}")


class Secrets:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._values: list[str] = []
        for name, value in variables.items():
            if _SECRET_NAME.search(name) and not (name.endswith("API_KEY") and _PLACEHOLDER.fullmatch(value)):
                self.add(value)

    def add(self, value: str) -> None:
        if len(value) >= SHORTEST:
            self._values = sorted({*self._values, value}, key=len, reverse=True)

    def __call__(self, text: str, *, unfinished: bool = False) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        if unfinished:
            begun = (n for value in self._values for n in range(1, len(value)) if text.endswith(value[:n]))
            text = text[: len(text) - max(begun, default=0)]
        return text
