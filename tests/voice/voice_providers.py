"""OpenAI, Groq and ElevenLabs on loopback, with the paths, limits and errors that they document."""

import base64
from pathlib import PurePath

from aiohttp import web
from support.servers import Server

KEY = "sk-voice-0123456789abcdef"
# The first page of an Ogg file, up to the name of its codec.
OPUS = b"OggS\x00\x02" + bytes(20) + b"\x01\x13OpusHead"
ENDINGS = {".flac", ".mp3", ".mp4", ".mpeg", ".mpga", ".m4a", ".ogg", ".wav", ".webm"}


class Provider(Server):
    def __init__(self):
        self.asked = []
        self.words = "Water the ferns."
        self.audio = OPUS
        self.failure = None
        """A status and a body, in place of every answer."""

    async def handle(self, request):
        if self.failure:
            return web.Response(status=self.failure[0], text=self.failure[1])
        return await self.answer(request)


class OpenAiLike(Provider):
    def __init__(self, prefix, *models):
        super().__init__()
        self.key, self._prefix, self._models = KEY, prefix, models

    async def answer(self, request):
        given = request.headers.get("Authorization")
        if given != (self.key and f"Bearer {self.key}"):
            return self._error(401, "invalid_api_key", f"Incorrect API key provided: {given}")
        body = await (request.json() if request.content_type == "application/json" else request.post())
        if body["model"] not in self._models:
            return self._error(404, "model_not_found", "The model does not exist")
        self.asked.append(body)
        routes = {
            f"{self._prefix}/audio/transcriptions": self._transcribe,
            f"{self._prefix}/audio/speech": self._speak,
            f"{self._prefix}/chat/completions": self._chat,
        }
        return routes[request.path](body)

    def _transcribe(self, form):
        with form["file"].file as file:
            audio = file.read()
        if len(audio) > 25 << 20:
            return self._error(413, "request_too_large", "Maximum content size limit exceeded")
        if PurePath(form["file"].filename).suffix not in ENDINGS or not audio.startswith(b"OggS"):
            return self._error(400, "invalid_value", "Audio file might be corrupted or unsupported")
        return web.json_response({"text": f" {self.words}"})

    def _speak(self, body):
        if len(body["input"]) > 4096 or not body["voice"] or body["model"] == "gpt-audio-1.5":
            return self._error(400, "invalid_value", "Invalid request")
        return web.Response(body=self.audio if body.get("response_format") == "opus" else b"ID3")

    def _chat(self, body):
        if body["modalities"] != ["text", "audio"] or not body["audio"]["voice"]:
            return self._error(400, "invalid_value", "Invalid request")
        audio = self.audio if body["audio"]["format"] == "opus" else b"RIFF"
        message = {"role": "assistant", "content": None, "audio": {"data": base64.b64encode(audio).decode()}}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    def _error(self, status, code, message):
        return web.json_response({"error": {"message": message, "code": code}}, status=status)


class ElevenLabs(Provider):
    def __init__(self):
        super().__init__()
        self.voices = ["first", "second"]

    async def answer(self, request):
        if request.headers.get("xi-api-key") != KEY:
            return self._error(401, "invalid_api_key")
        if request.path == "/v2/voices":
            return web.json_response({"voices": [{"voice_id": voice} for voice in self.voices]})
        voice, body = request.path.removeprefix("/v1/text-to-speech/"), await request.json()
        if voice not in self.voices:
            return self._error(400, "voice_not_found")
        if len(body["text"]) > 10_000:
            return self._error(400, "max_character_limit_exceeded")
        self.asked.append(body | {"voice": voice})
        return web.Response(body=self.audio if request.query["output_format"].startswith("opus_48000_") else b"ID3")

    def _error(self, status, name):
        return web.json_response({"detail": {"status": name, "message": name}}, status=status)
