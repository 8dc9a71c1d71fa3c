"""Decides which addresses can hide behind a link. Telegram refuses a whole message for one that it dislikes."""

import re

from markdown_it.common.normalize_url import normalizeLink

_MAX_LENGTH = 2048

# A web host needs a dot. `mailto:` is absent because Telegram reads it as a web address with a password,
# whereas it makes a visible mail address tappable by itself.
_ACCEPTED = re.compile(
    r"""
    (?: https?:// (?:[a-z0-9_-]{1,63}\.)+ [a-z0-9-]{1,63} (?: :(?P<port>[1-9][0-9]{0,4}) )?
      | tg:// [a-z0-9_-]+
    ) (?:[/?\#]|\Z)
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def link_target(address: str) -> str | None:
    """The address in the form to send, or None if it has to be shown as text."""
    if len(address) > _MAX_LENGTH:
        return None
    url = normalizeLink(address)
    match = _ACCEPTED.match(url)
    return url if match and len(url) <= _MAX_LENGTH and int(match["port"] or 0) < 2**16 else None
