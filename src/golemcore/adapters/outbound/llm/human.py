"""A person at the terminal plays the model, to see what a skill really sends."""

import asyncio
import json
import re
import sys

from golemcore.adapters.outbound.llm.decoding import Decoder
from golemcore.adapters.outbound.llm.encoding import Json
from golemcore.adapters.threads import detached, finished
from golemcore.domain.errors import ModelError

INVITATION = '\nAnswer as the model, or call a tool: !name {"argument": "value"}\nmodel> '


class HumanTransport:
    def __init__(self) -> None:
        self._shown: list[Json] = []
        self._one_at_a_time = asyncio.Lock()

    async def stream(self, body: Json, decoder: Decoder) -> None:
        async with self._one_at_a_time:
            self._show(body)
            line = await finished(detached(sys.stdin.readline))
        if not line:
            raise ModelError("The human model's input has ended; run golemcore in a terminal to play the model.")
        delta: Json = {"content": line.strip()}
        if call := re.fullmatch(r"!(\w+)\s*(.*)", line.strip()):
            delta = {"tool_calls": [{"function": {"name": call[1], "arguments": call[2]}}]}
        decoder.feed({"choices": [{"delta": delta}]})

    def _show(self, body: Json) -> None:
        """Print only what this request adds to the last."""
        messages = body["messages"]
        seen = len(self._shown) if messages[: len(self._shown)] == self._shown else 0
        lines = [] if seen else [f"[tool] {json.dumps(tool['function'])}" for tool in body.get("tools", [])]
        lines += [f"[{m['role']}] {m['content'] or json.dumps(m.get('tool_calls'))}" for m in messages[seen:]]
        print("\n".join(lines), end=INVITATION, file=sys.stderr, flush=True)
        self._shown = messages
