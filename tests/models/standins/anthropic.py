"""Anthropic's Messages API."""

import json
import re

from models.standins.base import StandIn, only, pieces, require

BLOCK_FIELDS = {
    "text": "type text cache_control",
    "thinking": "type thinking signature",
    "redacted_thinking": "type data",
    "tool_use": "type id name input cache_control",
    "tool_result": "type tool_use_id content is_error cache_control",
}


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Anthropic(StandIn):
    path = "/v1/messages"
    wrong_key = (401, "invalid x-api-key")
    no_model = (404, "model: {model}")
    overflow = "prompt is too long: {tokens} tokens > {window} maximum"
    thinks_twice = False
    """Whether it thinks again between its text and its calls."""

    def given_key(self, request):
        return request.headers.get("x-api-key")

    def error(self, status, message):
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit"}
        return {"type": "error", "error": {"type": f"{kinds.get(status, 'overloaded')}_error", "message": message}}

    def frame(self, event):
        return f"event: {event['type']}\n{super().frame(event)}"

    def check(self, body):
        only(body, "model messages system max_tokens stream tools thinking output_config")
        require(body["max_tokens"] <= 128_000, "max_tokens is over the maximum allowed number of output tokens")
        require(json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control is allowed.")
        require(body["messages"][-1]["role"] == "user", "The conversation must end with a user message.")
        seen, waiting = set(), set()
        for message in body["messages"]:
            content = blocks(message["content"])
            answered = {block.get("tool_use_id") for block in content[: len(waiting)]}
            require(answered == waiting, "`tool_use` ids were found without `tool_result` blocks immediately after")
            for position, block in enumerate(content):
                self._check_block(block, content[:position])
            waiting = {block["id"] for block in content if block["type"] == "tool_use"}
            require(not waiting & seen, "`tool_use` ids must be unique")
            seen |= waiting

    def _check_block(self, block, before):
        only(block, BLOCK_FIELDS[block["type"]])
        if block["type"] == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        elif block["type"] == "tool_use":
            require(re.fullmatch(r"[\w-]+", block["id"]), "tool_use.id: String should match pattern")
        elif "thinking" in block["type"]:
            found = (len(before), block.get("thinking"))
            signature = block.get("signature") or block.get("data")
            require(
                self.signed.get(signature) == found, "messages.1.content.0: Invalid `signature` in `thinking` block"
            )

    def events(self, body, reply):
        written = 100 if reply.cached else 0
        usage = {"input_tokens": 1000 - reply.cached - written, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": reply.cached, "cache_creation_input_tokens": written}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        for index, (block, deltas) in enumerate(self._content(reply)):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
        yield {"type": "message_stop"}

    def _content(self, reply):
        if reply.thought:
            yield self._thinking(0, reply.thought)
            yield {"type": "redacted_thinking", "data": self.sign((1, None))}, []
        if reply.text:
            yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(reply.text)]
            if self.thinks_twice and reply.calls:
                yield self._thinking(3, "On second thoughts.")
        for index, (name, arguments) in enumerate(reply.calls):
            block = {"type": "tool_use", "id": f"toolu_{len(self.bodies)}_{index}", "name": name, "input": {}}
            yield block, [{"type": "input_json_delta", "partial_json": p} for p in ("", *pieces(arguments))]

    def _thinking(self, position, thought):
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(thought)]
        deltas.append({"type": "signature_delta", "signature": self.sign((position, thought))})
        return {"type": "thinking", "thinking": "", "signature": ""}, deltas
