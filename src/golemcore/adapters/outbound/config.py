"""Reads the settings: the environment, then `.env`, then `config.yaml`, then the secrets file. It writes nothing."""

import difflib
import io
import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from golemcore.adapters.outbound.files.text import parse_yaml, read_text
from golemcore.adapters.outbound.files.workspace import CONFIG_FILE, SECRETS_FILE
from golemcore.adapters.outbound.llm.providers import KEY_NAMES
from golemcore.domain.errors import GolemError
from golemcore.setting_types import Group
from golemcore.settings import Places, Settings

log = logging.getLogger(__name__)

GROUPS = {f.name: f.type for f in fields(Settings) if isinstance(f.type, type) and issubclass(f.type, Group)}
NAMES = {str(field.alias) for group in GROUPS.values() for field in group.model_fields.values()} | KEY_NAMES
OTHER_SPELLINGS = {"OPENAI_API_BASE": "OPENAI_BASE_URL"}
NARROWING = ("TOOLS_ALLOWED", "SHELL_ALLOWED_PROGRAMS")
DEEPEST_NESTING = 6
ENVIRONMENT = "the environment"
_OURS = re.compile(r"(BOT|TELEGRAM|SHELL|TOOLS?|SKILL|MCP|RAG|AUTO_MODE)_")
_GUARDS = re.compile(r"ALLOWED|SECURITY|POLICY|SANDBOX|BUDGET|RATE_LIMIT|MOUNTS|HTTP_(TOKEN|HOST)")
_FOR_OTHERS = re.compile(r"_(KEY|TOKEN|SECRET|PASSWORD|API_BASE|API_VERSION)$|^(AWS|AZURE|VERTEXAI|HF)_")


def load_settings(environment: Mapping[str, str], env_file: Path | None = None) -> Settings:
    dotenv = (env_file or Path(".env")).resolve()
    sources: dict[str, dict[str, Any]] = {ENVIRONMENT: _set(environment)}
    if env_file or dotenv.is_file():
        sources[str(dotenv)] = _set(_read_dotenv(dotenv))
    workspace = _group(Places, sources).workspace
    if (config := workspace / CONFIG_FILE).exists():
        sources[str(config)] = _set(dict(_flattened(parse_yaml(read_text(config), config), _merged(sources))))
    if (secrets := workspace / SECRETS_FILE).exists():
        sources[str(secrets)] = _set(_read_dotenv(secrets))
    for source, values in sources.items():
        for name in sorted(values.keys() - NAMES):
            _question(name, source, is_config=source == str(config))
    groups: dict[str, Any] = {name: _group(group, sources) for name, group in GROUPS.items()}
    variables = {name: str(value) for name, value in _merged(sources).items() if not isinstance(value, list | dict)}
    return Settings(**groups, variables=variables, files=tuple(Path(s) for s in sources if s != ENVIRONMENT))


def _set(values: Mapping[str, Any]) -> dict[str, Any]:
    """Compose passes an unset variable as an empty one, so empty means unset."""
    stripped = ((name, value.strip() if isinstance(value, str) else value) for name, value in values.items())
    return {OTHER_SPELLINGS.get(name, name): value for name, value in stripped if value not in ("", None)}


def _merged(sources: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {name: value for values in reversed(list(sources.values())) for name, value in values.items()}


def _read_dotenv(path: Path) -> dict[str, str | None]:
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = read_text(path)
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            line = binding.original.line + re.split(r"\S", binding.original.string)[0].count("\n")
            raise GolemError(f"{path}, line {line} is not of the form NAME=value; correct it.")
    values = dotenv_values(stream=io.StringIO(text))
    return {name.upper() if name.upper() in NAMES else name: value for name, value in values.items()}


def _flattened(
    config: Mapping[Any, Any], variables: Mapping[str, Any], path: tuple[str, ...] = ()
) -> Iterator[tuple[str, Any]]:
    """`telegram: {bot-token: x}` and `TELEGRAM_BOT_TOKEN: x` are the same setting."""
    for key, value in config.items():
        here = (*path, re.sub(r"[-. ]", "_", str(key).strip()).upper())
        if isinstance(value, dict) and "_".join(here) not in NAMES and len(here) < DEEPEST_NESTING:
            yield from _flattened(value, variables, here)
        elif "_".join(here) in NARROWING and not (value is None or _filled(value, variables)):
            raise GolemError(
                f"{'_'.join(here)} in {CONFIG_FILE} is empty, which would allow everything; fill it or remove it."
            )
        elif isinstance(value, str | list):
            yield "_".join(here), _filled(value, variables)
        else:
            yield "_".join(here), value


def _filled(value: object, variables: Mapping[str, Any]) -> object:
    if isinstance(value, list):
        return [
            filled for item in value if (filled := _filled(item, variables) if isinstance(item, str) else item) != ""
        ]
    return (
        re.sub(r"\$\{(\w+)\}", lambda name: str(variables.get(name[1], "")), value) if isinstance(value, str) else value
    )


def _question(name: str, source: str, *, is_config: bool) -> None:
    """Warn of a name that looks like a slip. A slip in a guard would leave it open, so that stops the start."""
    ours = bool(_OURS.match(name.upper())) or (is_config and not _FOR_OTHERS.search(name))
    if not ours and source == ENVIRONMENT and "API" not in name:
        return
    near = next(iter(difflib.get_close_matches(name.upper(), NAMES, 1, 0.7 if ours else 0.92)), None)
    if near and _GUARDS.search(near) and difflib.SequenceMatcher(None, name.upper(), near).ratio() > 0.87:
        raise GolemError(f"{name} in {source} is not a setting; correct it to {near}, or remove it.")
    if ours or near:
        log.warning(
            "%s in %s is not a setting, and is ignored.%s", name, source, f" Did you mean {near}?" if near else ""
        )


def _group(group: type[Any], sources: Mapping[str, Mapping[str, Any]]) -> Any:
    given = _merged(sources)
    # Building a group's validator takes milliseconds, and most groups are left at their defaults.
    if group is not Places and not any(field.alias in given for field in group.model_fields.values()):
        return group.model_construct()
    try:
        return group.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        name, *inside = map(str, fault["loc"])
        source = next((source for source, values in sources.items() if name in values), "the defaults")
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise GolemError(f"{' → '.join([name, *inside])} in {source} is not valid: {reason}.") from None
