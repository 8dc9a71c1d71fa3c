"""Commands that show and change a person's own choices. Each choice is also a button."""

from collections.abc import Iterable
from dataclasses import replace

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.messages import Button, Ending, Outcome
from golemcore.domain.model.people import Preferences, VoiceMode
from golemcore.domain.model.tiers import Tier
from golemcore.domain.model.turn import Turn
from golemcore.domain.ports.models import ModelCatalog
from golemcore.domain.ports.storage import PreferenceStore
from golemcore.setting_types import known_zone

AUTOMATIC = "auto"
LONGEST_LANGUAGE, LONGEST_PERSONA = 30, 2000
SUGGESTIONS = {
    "language": (AUTOMATIC, "English", "Spanish", "Portuguese", "French", "German", "Russian", "Chinese"),
    "timezone": (
        AUTOMATIC,
        "UTC",
        "America/Los_Angeles",
        "America/New_York",
        "Europe/London",
        "Europe/Berlin",
        "Asia/Kolkata",
        "Asia/Shanghai",
    ),
    "tier": (AUTOMATIC, *Tier),
    "voice": tuple(VoiceMode),
}
BACK = Button("« back", "/settings")
VOICE_HELP = "`never` speaks no answer, `always` every one, and `reply` those to a voice note."


async def settings(turn: Turn, argument: str, *, preferences: PreferenceStore) -> Outcome:
    """Show or change your language, time zone, tier and voice, and this chat's persona"""
    name, value, *_ = *argument.split(maxsplit=1), "", ""
    name, chosen = name.lower(), turn.preferences
    if name in SUGGESTIONS and not value:
        text = VOICE_HELP if name == "voice" else f"Choose one, or write /settings {name} and another."
        menu = _with_buttons(text, f"/settings {name}", SUGGESTIONS[name])
        return replace(menu, buttons=(*menu.buttons, BACK)) if turn.request.message.is_button else menu
    if argument:
        await preferences.put(turn.conversation, chosen := _changed(turn, name, value))
    shown = {"language": chosen.language, "timezone": chosen.timezone, "tier": chosen.model or chosen.tier}
    shown |= {"voice": chosen.voice} | ({"persona": chosen.persona} if chosen.persona else {})
    text = "\n".join(f"- {name}: {value or AUTOMATIC}" for name, value in shown.items())
    return _with_buttons(f"{text}\n\nChange one with /settings NAME VALUE.", "/settings", SUGGESTIONS)


def _changed(turn: Turn, name: str, value: str) -> Preferences:
    chosen, wanted = turn.preferences, None if value.lower() == AUTOMATIC else value
    if name == "timezone":
        return replace(chosen, timezone=wanted and _zone(wanted))
    if name == "language" and value.replace(" ", "").replace("-", "").isalpha() and len(value) <= LONGEST_LANGUAGE:
        return replace(chosen, language=wanted)
    if name == "tier" and (not wanted or Tier.named(value)):
        return replace(chosen, tier=Tier.named(value), model=None)
    if name == "voice" and value.lower() in tuple(VoiceMode):
        return replace(chosen, voice=VoiceMode(value.lower()))
    if name == "persona" and 0 < len(value) <= LONGEST_PERSONA:
        if not turn.sender.is_owner:
            raise RefusalError("Only the owner sets a persona.")
        return replace(chosen, persona=wanted)
    raise RefusalError(
        "Write /settings and then `language Spanish`, `timezone Europe/Lisbon`, `tier smart`, `voice always`, "
        f"or `persona` and up to {LONGEST_PERSONA:,} characters. The value `{AUTOMATIC}` undoes a choice."
    )


async def model(turn: Turn, argument: str, *, preferences: PreferenceStore, catalog: ModelCatalog) -> Outcome:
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
    lines = [f"This chat uses: {chosen.model or chosen.tier or 'the tier that suits each message'}.\n"]
    for tier in Tier:
        choice = catalog.choice(tier)
        lines.append(f"- {tier}: `{choice.name}`{f', {choice.reasoning} reasoning' if choice.reasoning else ''}")
    typed = argument and not turn.request.message.is_button
    return _with_buttons("\n".join(lines), "/model", () if typed else SUGGESTIONS["tier"])


async def debug(turn: Turn, argument: str, *, preferences: PreferenceStore) -> str:
    """Show the skill, model, tools and timings under each answer: /debug [on|off]"""
    wanted = {"": not turn.preferences.debug, "on": True, "off": False}.get(argument.lower())
    if wanted is None:
        raise RefusalError("Write /debug on or /debug off.")
    await preferences.put(turn.conversation, replace(turn.preferences, debug=wanted))
    return f"Debugging is {'on' if wanted else 'off'} in this chat."


def _with_buttons(text: str, command: str, choices: Iterable[str]) -> Outcome:
    return Outcome(Ending.ANSWERED, text, tuple(Button(choice, f"{command} {choice}") for choice in choices))


def _zone(name: str) -> str:
    try:
        return known_zone(name)
    except ValueError as error:
        raise RefusalError(f"I do not know that zone: {error}.") from None
