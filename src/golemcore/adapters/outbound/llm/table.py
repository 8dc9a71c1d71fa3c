"""What is known of each model: LiteLLM's table, under the owner's `models.json`."""

import importlib.util
import json
import mmap
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveInt, ValidationError

from golemcore.adapters.outbound.files.text import read_text
from golemcore.domain.errors import GolemError
from golemcore.domain.model.llm import ModelInfo

UNKNOWN_WINDOW = 128_000
LONGEST_ROW = 20_000


class Override(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    window: PositiveInt | None = None
    max_output: PositiveInt | None = None
    input_price: NonNegativeFloat | None = None
    output_price: NonNegativeFloat | None = None
    cache_read_price: NonNegativeFloat | None = None
    cache_write_price: NonNegativeFloat | None = None
    takes_tools: bool | None = None
    takes_temperature: bool | None = None
    reasons: bool | None = None
    sees: bool | None = None
    small: bool | None = None


class ModelTable:
    def __init__(self, overrides: Path) -> None:
        self._overrides = _read_overrides(overrides) if overrides.exists() else {}

    def info(self, name: str) -> ModelInfo:
        """The output limit stays unset, which leaves it to the provider, unless `models.json` gives one."""
        row = next(filter(None, map(self._row, _spellings(name))), {})
        reasons = row.get("supports_reasoning", False)

        def price(field: str) -> float | None:
            return None if row.get(field) is None else float(row[field]) * 1e6

        return ModelInfo(
            name,
            window=int(row.get("max_input_tokens") or UNKNOWN_WINDOW),
            input_price=price("input_cost_per_token"),
            output_price=price("output_cost_per_token"),
            cache_read_price=price("cache_read_input_token_cost"),
            cache_write_price=price("cache_creation_input_token_cost"),
            takes_tools=row.get("supports_function_calling", True),
            takes_temperature=row.get("supports_sampling_params", not reasons),
            # Only the owner can have asked a model that is not in the table for an effort.
            reasons=reasons or not row,
            sees=row.get("supports_vision", not row),
        )

    def overridden(self, info: ModelInfo) -> ModelInfo:
        override = self._overrides.get(info.name) or self._overrides.get(info.name.partition("/")[2])
        return replace(info, **override.model_dump(exclude_none=True)) if override else info

    def provider_of(self, model: str) -> str | None:
        provider = self._row(f"gemini/{model}").get("litellm_provider") or self._row(model).get("litellm_provider")
        return str(provider) if provider else None

    def typical_model(self, providers: Iterable[str]) -> str | None:
        """The middle-priced current chat model with tools, from the first of these providers that has any."""
        table = json.loads(self._path.read_bytes())
        for provider in providers:
            current = sorted(
                (row["output_cost_per_token"], name)
                for name, row in table.items()
                if name.startswith(f"{provider}/") and row.get("mode") == "chat" and row.get("output_cost_per_token")
                if row.get("supports_function_calling") and "deprecation_date" not in row
            )
            if current:
                return str(current[len(current) // 2][1])
        return None

    def _row(self, name: str) -> dict[str, Any]:
        """Parse one row alone, because the whole table takes 100 ms and 30 MB."""
        key = f"{json.dumps(name)}: {{".encode()
        with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as table:
            if (found := table.find(key)) < 0:
                return {}
            start = found + len(key) - 1
            row: dict[str, Any] = json.JSONDecoder().raw_decode(table[start : start + LONGEST_ROW].decode("latin-1"))[0]
        if "alias_of" in row:
            return self._row(row["alias_of"])
        return row if "litellm_provider" in row else {}

    @cached_property
    def _path(self) -> Path:
        # Finding the package does not import it, which would take seconds.
        package = importlib.util.find_spec("litellm")
        assert package and package.origin, "litellm is a dependency"
        return Path(package.origin).with_name("model_prices_and_context_window_backup.json")


def _spellings(name: str) -> list[str]:
    provider, _, model = name.partition("/")
    if provider == "ollama":
        # A maker's price for a model says nothing of running it yourself.
        return [name]
    if provider == "openrouter":
        # The table lists few of OpenRouter's models, but it passes these makers' prices through.
        maker, _, own = model.partition("/")
        at_maker = {"openai": own, "anthropic": own.replace(".", "-"), "google": f"gemini/{own}"}
        return [name, at_maker.get(maker, model)]
    return [name, model]


def _read_overrides(path: Path) -> dict[str, Override]:
    try:
        rows = json.loads(read_text(path).strip() or "{}")
    except json.JSONDecodeError as error:
        raise GolemError(f"{path}, line {error.lineno} is not valid JSON ({error.msg}); correct it.") from None
    if not isinstance(rows, dict):
        raise GolemError(f'{path} must map model names to their facts, as in {{"openai/mine": {{"window": 8192}}}}.')
    overrides = {}
    for name, row in rows.items():
        try:
            overrides[name] = Override.model_validate(row)
        except ValidationError as error:
            fault = error.errors()[0]
            place, known = " → ".join(map(str, (name, *fault["loc"]))), ", ".join(Override.model_fields)
            raise GolemError(f"{place} in {path} is not valid ({fault['msg']}); the fields are {known}.") from None
    return overrides
