"""Gemini's streamGenerateContent."""

import base64
import json

from models.standins.base import StandIn, only, pieces, require

# Google's documented signature for calls that Gemini did not make.
UNSIGNED = base64.b64encode(b"skip_thought_signature_validator").decode()


class Gemini(StandIn):
    path = ":streamGenerateContent"
    history = "contents"
    wrong_key = (400, "API key not valid. Please pass a valid API key.")
    no_model = (404, "models/{model} is not found for API version v1beta, or is not supported for generateContent.")
    overflow = "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."

    def given_key(self, request):
        return request.headers.get("x-goog-api-key") or request.query.get("key")

    def model_in(self, request, body):
        return request.path.rpartition("/")[2].partition(":")[0]

    def error(self, status, message):
        names = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        return {"error": {"code": status, "message": message, "status": names.get(status, "UNAVAILABLE")}}

    def check(self, body):
        only(body, "contents system_instruction systemInstruction tools generationConfig")
        waiting = 0
        for content in body["contents"]:
            parts = [{name.replace("_", "").lower(): value for name, value in p.items()} for p in content["parts"]]
            require(parts, "contents.parts must not be empty.")
            responses = sum("functionresponse" in part for part in parts)
            require(responses == waiting, "The number of function response parts must equal that of function calls.")
            calls = [part for part in parts if "functioncall" in part]
            require(not calls or "thoughtsignature" in calls[0], "Function call is missing a thought_signature.")
            for part in parts:
                only(part, "text thought thoughtsignature functioncall functionresponse")
                require(part.get("thoughtsignature") in (None, UNSIGNED, *self.signed), "Corrupted thought signature.")
            waiting = len(calls)

    def events(self, body, reply):
        def chunk(*parts, **candidate):
            content = {"role": "model", "parts": list(parts)}
            return {"candidates": [{"content": content, "index": 0} | candidate], "modelVersion": self.model}

        yield from (chunk({"text": piece, "thought": True}) for piece in pieces(reply.thought))
        yield from (chunk({"text": piece}) for piece in pieces(reply.text))
        signature = {"thoughtSignature": self.sign("")}
        for index, (name, arguments) in enumerate(reply.calls):
            yield chunk({"functionCall": {"name": name, "args": json.loads(arguments)}} | ({} if index else signature))
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 1020}
        closing = {"text": ""} | ({} if reply.calls else signature)
        yield chunk(closing, finishReason="MAX_TOKENS" if reply.cut_off else "STOP") | {
            "usageMetadata": usage | {"cachedContentTokenCount": reply.cached}
        }
