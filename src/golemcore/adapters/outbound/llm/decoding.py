"""Puts a streamed chat completion back together."""

import json
import re
import secrets
import string
from dataclasses import dataclass, field
from typing import Any

from golemcore.adapters.outbound.llm.encoding import Json
from golemcore.domain.errors import ModelError
from golemcore.domain.model.entries import Answer, ToolCall
from golemcore.domain.model.llm import Completion, Usage
from golemcore.domain.ports.models import OnText

LONGEST_ANSWER = 4_000_000
CUT_OFF = (
    "The call was not run, because its arguments were cut off or are not a JSON object. "
    "Send it again, and write long content in several smaller pieces."
)


def new_call_id() -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))


@dataclass
class _Call:
    index: int
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    opaque: Json = field(default_factory=dict)


class Decoder:
    def __init__(self, model: str, on_text: OnText) -> None:
        self._model = model
        self._on_text = on_text
        self._text = ""
        self._reasoning: list[str] = []
        self._calls: list[_Call] = []
        self._opaque: Json = {}
        self._usage: Usage | None = None
        self._size = 0
        self.finish_reason: str | None = None

    def feed(self, chunk: Json) -> None:
        if (usage := chunk.get("usage")) and usage.get("prompt_tokens"):
            self._usage = _usage(usage)
        for choice in (chunk.get("choices") or [])[:1]:
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            # A server that cannot stream sends the whole message at once.
            self._add(choice.get("delta") or choice.get("message") or {})

    def completion(self) -> Completion:
        if self.finish_reason == "content_filter" and not self._text:
            raise ModelError(f"The provider's content filter blocked {self._model}; put the request another way.")
        cut_off = self.finish_reason == "length"
        calls = tuple(_finished(call, suspect=cut_off and call is self._calls[-1]) for call in self._calls if call.name)
        opaque = self._opaque | {"thinking_blocks": _signed(self._opaque.get("thinking_blocks", []))}
        answer = Answer(
            _well_formed(self._text),
            calls,
            self._model,
            _well_formed("".join(self._reasoning)),
            {name: value for name, value in opaque.items() if value},
        )
        return Completion(answer, self._usage, cut_off)

    def _add(self, delta: Json) -> None:
        if text := delta.get("content") or delta.get("refusal"):
            self._text += self._counted(text)
            self._on_text(self._text)
        if reasoning := delta.get("reasoning_content"):
            self._reasoning.append(self._counted(reasoning))
        for part in delta.get("tool_calls") or []:
            self._add_call(part)
        for name in ("thinking_blocks", "reasoning_items"):
            self._opaque.setdefault(name, []).extend(delta.get(name) or [])
        for detail in delta.get("reasoning_details") or []:
            _merge_detail(self._opaque.setdefault("reasoning_details", []), detail)
        if signatures := (delta.get("provider_specific_fields") or {}).get("thought_signatures"):
            self._opaque["provider_specific_fields"] = {"thought_signatures": signatures}

    def _add_call(self, part: Json) -> None:
        index, given_id, function = part.get("index") or 0, part.get("id") or "", part.get("function") or {}
        call = next((call for call in reversed(self._calls) if call.index == index), None)
        # Some servers number every call 0, and only a new id or name tells them apart.
        if not call or (function.get("name") and call.name and (not given_id or given_id != call.id)):
            self._calls.append(call := _Call(index))
        call.id, call.name = call.id or given_id, call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call.arguments.append(self._counted(arguments if isinstance(arguments, str) else json.dumps(arguments)))
        call.opaque |= {name: part[name] for name in ("provider_specific_fields", "extra_content") if part.get(name)}

    def _counted(self, text: str) -> str:
        self._size += len(text)
        if self._size > LONGEST_ANSWER:
            raise ModelError(f"{self._model} sent over {LONGEST_ANSWER:,} characters in one answer; ask for less.")
        return text


def _finished(call: _Call, *, suspect: bool) -> ToolCall:
    """Arguments that do not parse are never repaired: a guess at half a file must not be written."""
    arguments: Any
    try:
        parsed = json.loads("".join(call.arguments).strip() or ("" if suspect else "{}"), strict=False)
        arguments = json.loads(_well_formed(json.dumps(parsed, ensure_ascii=False, allow_nan=False)))
    except (ValueError, RecursionError):
        arguments = None
    # A name that providers refuse would fail every later request.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64]
    if not isinstance(arguments, dict):
        return ToolCall(new_call_id(), name, {}, call.id, call.opaque, flaw=CUT_OFF)
    return ToolCall(new_call_id(), name, arguments, call.id, call.opaque)


def _signed(pieces: list[Json]) -> list[Json]:
    """Anthropic's thinking arrives in pieces that a signature closes. A block without one cannot be replayed."""
    blocks, thinking = [], ""
    for piece in pieces:
        if piece.get("type") == "redacted_thinking":
            blocks.append(piece)
            continue
        thinking += piece.get("thinking") or ""
        if piece.get("signature"):
            blocks.append({"type": "thinking", "thinking": thinking, "signature": piece["signature"]})
            thinking = ""
    return blocks


def _merge_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams each reasoning detail in pieces of the same type and index."""
    last = details[-1] if details else {}
    if "data" in piece or last.get("signature") or any(last.get(key) != piece.get(key) for key in ("type", "index")):
        details.append(dict(piece))
        return
    for key, value in piece.items():
        last[key] = (
            (last.get(key) or "") + (value or "") if key in ("text", "summary") else value or last.get(key, value)
        )


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    return Usage(
        int(usage["prompt_tokens"]),
        int(usage.get("completion_tokens") or 0),
        int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
        int(usage.get("cache_creation_input_tokens") or details.get("cache_write_tokens") or 0),
    )


def _well_formed(text: str) -> str:
    """Join surrogate pairs that arrived apart, and replace halves, which providers refuse."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
