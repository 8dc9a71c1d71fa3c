"""What the owner has set for skills' variables."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from golemcore.adapters.outbound.files.text import read_text
from golemcore.adapters.outbound.skills.disk import read_enclosed
from golemcore.domain.errors import GolemError
from golemcore.domain.model.skills import Skill, Variable
from golemcore.security.unicode import reveal

OWN_FILE = "vars.json"
SHARED_FILE = "variables.json"
SHARED_SECTION = "_global"


class OwnerValues:
    """Reads the workspace's file at most once, so make a new one to see an edit."""

    def __init__(self, shared_file: Path, environment: Mapping[str, str]) -> None:
        self._shared_file = shared_file
        self._environment = environment
        self._shared: dict[str, Any] | None = None

    def of(self, skill: Skill) -> dict[str, str]:
        if not skill.variables:
            return {}
        filed = self.in_files(skill)
        values = {v.name: filed.get(v.name) or v.value or self._from_environment(v) for v in skill.variables}
        return {name: value for name, value in values.items() if value}

    def in_files(self, skill: Skill) -> dict[str, str]:
        if self._shared is None:
            shared = self._shared_file
            self._shared = _parsed(read_text(shared), shared) if shared.is_file() else {}
        own_file = skill.path.with_name(OWN_FILE)
        own = _parsed(read_enclosed(own_file), own_file) if os.path.lexists(own_file) else {}
        sections = (self._shared, self._shared.get(SHARED_SECTION), self._shared.get(skill.name))
        wanted = {*skill.requires.env, *(variable.name for variable in skill.variables)}
        filed = [(name, s.get(name)) for s in (*sections, own) if isinstance(s, dict) for name in wanted]
        return {name: text for name, value in filed if (text := _text(name, value))}

    def _from_environment(self, variable: Variable) -> str | None:
        return self._environment.get(variable.env or variable.name)


def _parsed(text: str, path: Path) -> dict[str, Any]:
    try:
        parsed = json.loads(text.rstrip() or "{}", parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise GolemError(f"{path}, line {error.lineno} is not valid JSON ({error.msg}); correct it.") from None
    except RecursionError:
        parsed = None
    if not isinstance(parsed, dict):
        raise GolemError(f'{path} must be of the form {{"NAME": "value"}}; correct it.')
    return parsed


def _text(name: str, value: object) -> str:
    """Empty means unset, as in the settings. A map is some skill's section."""
    if isinstance(value, list):
        raise GolemError(f"{name} is a list in {OWN_FILE} or {SHARED_FILE}; make it text, a number, true or false.")
    if isinstance(value, bool):
        return str(value).lower()
    return reveal(value) if isinstance(value, str) else ""
