"""How a slash command is written."""

import re

# A path such as /etc/hosts is a message, not a command.
_COMMAND = re.compile(r"\s*/([a-z][a-z0-9_]{0,31})(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


def parse_command(text: str) -> tuple[str, str]:
    """The name and the argument, both empty for an ordinary message."""
    match = _COMMAND.fullmatch(text)
    return (match[1].lower(), (match[2] or "").strip()) if match else ("", "")


def looks_like_command(text: str) -> bool:
    return bool(parse_command(text)[0])
