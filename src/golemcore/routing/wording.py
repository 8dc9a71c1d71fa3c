"""What a message's wording alone says: that more is coming, or that it leans on what came before."""

import re

LONGEST_FRAGMENT, LONGEST_FOLLOW_UP = 120, 12

_QUESTION_WORD = r"(?:what|who|where|which|how|why|when)\b"
_DANGLING = re.compile(
    r"(?:[,:，：、]|\.\.\.|…)$"
    r"|\b(?:the|an|my|your|our|and|or|but|because|if|(?:can|could|would|will) (?:you|u)(?: please)?)$"
    rf"|^(?!.*\b{_QUESTION_WORD}).*\b(?:to|with|about|for|of|from)$"
    r"|^(?:(?:can|could) you |please )?(?:check|see|read|review|fix|look at|translate|summari[sz]e) (?:this|these)$"
    r"|^(?:i (?:need|want)|quick question|one more thing)$",
    re.IGNORECASE,
)
_LEANING = re.compile(
    r"^(?:and|but|also|now|then|or|same|again|what about|how about|why(?: not)?\W*$|go on|continue|yes|no)\b"
    r"|\b(?:(?:make|do|try|fix|change|explain|redo|shorten|run) (?:it|that|them|this)|shorter|longer|simpler|instead)\b"
    r"|^(?:а|и|ещё|еще|y|et|und|e)\s",
    re.IGNORECASE,
)
_NEW_SUBJECT = re.compile(r"\b(?:something else|different (?:topic|question)|unrelated|by the way|btw|thanks?)\b", re.I)


def expects_more(fragments: list[str]) -> bool:
    """A person who has begun to write in pieces is given a moment for the next, until one ends like a sentence."""
    last = fragments[-1].strip()
    if len(last) > LONGEST_FRAGMENT:
        return False
    return bool(_DANGLING.search(last)) or (len(fragments) > 1 and not last.endswith(tuple(".?!。？！")))


def is_follow_up(text: str) -> bool:
    return len(text.split(maxsplit=LONGEST_FOLLOW_UP)) <= LONGEST_FOLLOW_UP and bool(
        _LEANING.search(text[:200].strip()) and not _NEW_SUBJECT.search(text[:200])
    )
