"""The values of a skill's variables, for one person."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from golemcore.domain.errors import RefusalError
from golemcore.domain.model.skills import Skill, Variable
from golemcore.domain.ports.safety import Mask
from golemcore.domain.ports.skills import SkillLibrary
from golemcore.domain.ports.storage import Marks

ANSWERS, SECRET_ANSWERS = "skill variable", "secret skill variable"
LONGEST_VALUE = 4000
_TRUTH = {"true": "true", "yes": "true", "on": "true", "1": "true"} | dict.fromkeys(
    ("false", "no", "off", "0"), "false"
)


@dataclass(frozen=True)
class Value:
    variable: Variable
    text: str | None
    secret: bool
    own: bool = False
    """The person gave it, so it is theirs and not the owner's."""
    flaw: str = ""


class SkillVariables:
    def __init__(self, library: SkillLibrary, marks: Marks, mask: Mask, hide: Callable[[str], None]) -> None:
        self._library = library
        self._marks = marks
        self._mask = mask
        self._hide = hide

    async def of(self, skill: Skill, owner: str) -> dict[str, Value]:
        if not skill.variables:
            return {}
        given, answers = await self._library.values(skill), await self._answers(skill, owner)
        values = {}
        for variable in skill.variables:
            text, flaw = given.get(variable.name, answers.get(variable.name, variable.default)), ""
            if text and variable.secret:
                self._hide(text)
            # A skill cannot get at a known secret by leaving out `secret: true`.
            secret = variable.secret or bool(text and self._mask(text) != text)
            try:
                text = text and typed(variable, text)
            except RefusalError as refusal:
                text, flaw = None, str(refusal)
            values[variable.name] = Value(variable, text, secret, variable.name in answers.keys() - given.keys(), flaw)
        return values

    async def save(self, skill: Skill, variable: Variable, owner: str, text: str) -> None:
        text, kind = typed(variable, text.strip()), SECRET_ANSWERS if variable.secret else ANSWERS
        if variable.secret:
            self._hide(text)
        earlier = [m for m in await self._marks.all(owner, kind) if json.loads(m)[:2] == [skill.name, variable.name]]
        await self._marks.remove(owner, kind, earlier)
        await self._marks.add(owner, kind, [json.dumps([skill.name, variable.name, text], ensure_ascii=False)])

    async def _answers(self, skill: Skill, owner: str) -> dict[str, str]:
        marks = await self._marks.all(owner, ANSWERS) | await self._marks.all(owner, SECRET_ANSWERS)
        return {name: text for about, name, text in map(json.loads, marks) if about == skill.name}


def typed(variable: Variable, text: str) -> str:
    if len(text) > LONGEST_VALUE:
        raise RefusalError(f"{variable.name} may have at most {LONGEST_VALUE:,} characters.")
    if variable.type == "int" and not re.fullmatch(r"[+-]?[0-9]+", text.strip()):
        raise RefusalError(f"{variable.name} must be a whole number.")
    if variable.type == "bool" and text.strip().lower() not in _TRUTH:
        raise RefusalError(f"{variable.name} must be yes or no.")
    return _TRUTH[text.strip().lower()] if variable.type == "bool" else text
