"""The owner's chat command for the approval policy."""

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.turn import Turn
from golemcore.security.audit import Audit
from golemcore.security.policy import Policy

USUAL_MINUTES, MOST_MINUTES = "60", 24 * 60


async def policy(turn: Turn, argument: str, *, policy: Policy, audit: Audit) -> str:
    """Show how often I ask, or change that for a while: /policy [strict|relaxed|off] [MINUTES]"""
    if not argument:
        return f"The policy is {await policy.mode()}."
    if not turn.sender.is_owner:
        raise RefusalError("Only the owner changes the policy.")
    mode, minutes, *rest = *argument.lower().split(), USUAL_MINUTES
    valid = minutes.isdecimal() and len(minutes) < 5 and 0 < int(minutes) <= MOST_MINUTES
    if mode not in ("strict", "relaxed", "off") or not valid or len(rest) > 1:
        raise RefusalError(f"Write /policy strict, relaxed or off, and then up to {MOST_MINUTES} minutes.")
    await policy.choose(mode, int(minutes))
    await audit.write(turn, "/policy", argument, "changed")
    return f"The policy is {mode} for the next {minutes} minutes."
