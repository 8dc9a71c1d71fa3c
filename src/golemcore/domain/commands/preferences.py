"""Commands that show and change a person's own choices."""

from dataclasses import replace

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.models import ModelCatalog
from golemcore.domain.ports.storage import PreferenceStore
from golemcore.setting_types import known_zone

AUTOMATIC = "auto"
LONGEST_LANGUAGE = 30


async def settings(turn: Turn, argument: str, *, preferences: PreferenceStore) -> str:
    """Show or change your time zone, language and tier"""
    name, _, value = argument.replace("=", " ", 1).partition(" ")
    name, value, chosen = name.lower(), value.strip(), turn.preferences
    automatic = value.lower() == AUTOMATIC
    if name == "timezone" and value:
        chosen = replace(chosen, timezone=None if automatic else _zone(value))
    elif name == "language" and value.replace(" ", "").replace("-", "").isalpha() and len(value) <= LONGEST_LANGUAGE:
        chosen = replace(chosen, language=None if automatic else value)
    elif name == "tier" and (automatic or Tier.named(value)):
        chosen = replace(chosen, tier=Tier.named(value), model=None)
    elif argument:
        raise RefusalError(
            "Write /settings timezone Europe/Lisbon, /settings language Spanish or /settings tier smart."
        )
    await preferences.put(turn.conversation, chosen)
    return (
        f"- timezone: {chosen.timezone or AUTOMATIC}\n"
        f"- language: {chosen.language or AUTOMATIC}\n"
        f"- tier: {chosen.model or chosen.tier or AUTOMATIC}\n\n"
        f"Change one with /settings NAME VALUE, where `{AUTOMATIC}` undoes your choice."
    )


async def model(turn: Turn, argument: str, *, preferences: PreferenceStore, catalog: ModelCatalog) -> str:
    """Show the models, or choose one for this chat: /model [tier, provider/model or auto]"""
    chosen = turn.preferences
    if argument.lower() == AUTOMATIC or Tier.named(argument):
        chosen = replace(chosen, tier=Tier.named(argument), model=None)
    elif "/" in argument and turn.sender.is_owner:
        chosen = replace(chosen, tier=None, model=(await catalog.info(argument)).name)
    elif argument:
        others = ", or a model as provider/model" if turn.sender.is_owner else ""
        raise RefusalError(f"Choose {', '.join(Tier)} or {AUTOMATIC}{others}.")
    await preferences.put(turn.conversation, chosen)
    choices = {tier: catalog.choice(tier) for tier in Tier}
    tiers = (
        f"- {tier}: `{c.name}`{f', {c.reasoning} reasoning' if c.reasoning else ''}" for tier, c in choices.items()
    )
    return f"This chat uses: {chosen.model or chosen.tier or 'the tier that suits each message'}.\n\n" + "\n".join(
        tiers
    )


async def debug(turn: Turn, argument: str, *, preferences: PreferenceStore) -> str:
    """Show the skill, model, tools and timings under each answer: /debug [on|off]"""
    wanted = {"": not turn.preferences.debug, "on": True, "off": False}.get(argument.lower())
    if wanted is None:
        raise RefusalError("Write /debug on or /debug off.")
    await preferences.put(turn.conversation, replace(turn.preferences, debug=wanted))
    return f"Debugging is {'on' if wanted else 'off'} in this chat."


def _zone(name: str) -> str:
    try:
        return known_zone(name)
    except ValueError as error:
        raise RefusalError(f"I do not know that zone: {error}.") from None
