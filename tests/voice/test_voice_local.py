"""Piper and Whisper for real."""

import asyncio
import io
import random
import re
import shutil
import sys
import wave
from asyncio.subprocess import PIPE

import pytest
from aiohttp import web
from support.servers import Server
from voice_notes import send_note

from golemcore.adapters.outbound.voice.engines import PIPER_VOICE
from golemcore.adapters.outbound.voice.local.launcher import WORKER, LocalSpeech
from golemcore.domain.errors import GolemError

pytestmark = pytest.mark.skipif(not LocalSpeech.is_installed(), reason="the extra `voice` is not installed")

SMALLEST = "openai/whisper-tiny"
SENTENCE = "The weather is lovely this morning, so we will walk to the station."


def wav(frames, rate=16_000):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(frames)
    return file.getvalue()


def described(audio):
    import av

    with av.open(io.BytesIO(audio)) as container:
        codec = container.streams.audio[0].codec_context
        return container.format.name, codec.name, codec.layout.nb_channels, container.duration / av.time_base


def holds_the_sentence(text):
    """Piper never says a thing the same way twice, and the smallest Whisper may miss a word."""
    return len({"weather", "lovely", "morning", "walk", "station"} & set(re.findall(r"\w+", text.lower()))) >= 4


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def note(cache):
    """Making it also fills the cache, from two notes at once."""
    from huggingface_hub import model_info

    try:
        model_info(SMALLEST, timeout=10)
    except Exception as error:
        pytest.skip(f"the model hub is out of reach: {type(error).__name__}")

    async def make():
        speech = LocalSpeech(cache / "voice", {})
        note = await speech.speak(PIPER_VOICE, SENTENCE)
        await asyncio.gather(speech.transcribe(SMALLEST, note), speech.transcribe("tiny", note))
        return note

    return asyncio.run(make())


@pytest.fixture
async def hub():
    """A model hub that has nothing, and answers only when it is let."""

    class Hub(Server):
        asked, may_answer = asyncio.Event(), asyncio.Event()

        async def handle(self, request):
            self.asked.set()
            await self.may_answer.wait()
            return web.Response(status=404, headers={"X-Error-Code": "EntryNotFound"})

    async with Hub() as hub:
        yield hub


@pytest.fixture
def children(monkeypatch):
    started, spawn = [], asyncio.create_subprocess_exec

    async def noting(*command, **options):
        started.append(child := await spawn(*command, **options))
        child.environment = options.get("env")
        return child

    monkeypatch.setattr(asyncio, "create_subprocess_exec", noting)
    return started


def test_a_note_is_mono_opus_in_ogg(note):
    *kind, seconds = described(note)
    assert kind == ["ogg", "opus", 1]
    assert 2 < seconds < 8


def test_only_finished_models_stay_in_the_cache(note, cache):
    assert {path.name for path in (cache / "voice").iterdir() if path.is_dir()} == {"openai--whisper-tiny", PIPER_VOICE}


async def test_from_speech_to_the_model_and_back_with_no_network(start, note, cache, hub, tmp_path):
    shutil.copytree(cache, tmp_path / "workspace" / "cache")
    hub.may_answer.set()
    local = {"VOICE_STT_PROVIDER": "local", "VOICE_TTS_PROVIDER": "local", "VOICE_STT_MODEL": SMALLEST}
    bot = await start(**local, HF_ENDPOINT=hub.url, speech=None)
    await bot.say("/settings voice reply")
    bot.model.script(f"**{SENTENCE}** https://example.com\n```\nprint(banana)\n```")
    await send_note(bot, note)
    assert holds_the_sentence(bot.model.turns[-1].prompt.messages[-1].text)

    (answer,) = bot.channel.spoken
    heard = await bot.container.speech().transcribe(answer, "answer.ogg")
    assert holds_the_sentence(heard)
    assert not re.search("example|banana|asterisk", heard)
    assert not hub.asked.is_set()


async def test_models_in_the_owners_folders(engines, note, cache, compatible):
    speech = engines(
        VOICE_STT_MODEL=str(cache / "voice" / "openai--whisper-tiny"),
        VOICE_TTS_VOICE=str(cache / "voice" / PIPER_VOICE / f"{PIPER_VOICE}.onnx"),
        OPENAI_BASE_URL=f"{compatible.url}/v1",
    )
    assert holds_the_sentence(await speech.transcribe(await speech.speak(SENTENCE), "note.ogg"))
    assert compatible.asked == []


@pytest.mark.parametrize("frames", [bytes(160_000), random.Random(1).randbytes(160_000)], ids=["silence", "noise"])
async def test_no_words_are_invented(engines, hub, frames):
    hub.may_answer.set()
    assert await engines(HF_ENDPOINT=hub.url).transcribe(wav(frames), "note.wav") == ""


@pytest.mark.parametrize(
    "audio", [b"", b"OggS" + bytes(500), wav(b""), b"ffconcat version 1.0\nfile sound.wav\n"], ids=range(4)
)
def test_what_is_not_audio_is_refused(audio, tmp_path, monkeypatch):
    from golemcore.adapters.outbound.voice.local.audio import decode

    (tmp_path / "sound.wav").write_bytes(wav(bytes(16_000)))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GolemError, match="damaged or in a format"):
        decode(audio, 16_000)


async def test_overlong_audio_is_refused(engines):
    with pytest.raises(GolemError, match="longer than 15 minutes"):
        await engines().transcribe(wav(bytes(2 * 1000 * 16 * 60), rate=1000), "note.wav")


async def test_a_providers_other_format_is_converted(engines, compatible):
    compatible.audio = wav(bytes(32_000))
    speech = engines(OPENAI_BASE_URL=f"{compatible.url}/v1", VOICE_TTS_PROVIDER="openai")
    assert described(await speech.speak("Hello")) == ("ogg", "opus", 1, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize(
    ("voice", "sentence"),
    [("alloy", "not a Piper voice"), ("en_US-nobody-low", "could not be downloaded"), ("no.onnx", "cannot be loaded")],
)
async def test_a_wrong_voice_says_so(engines, hub, voice, sentence):
    hub.may_answer.set()
    with pytest.raises(GolemError, match=sentence):
        await engines(VOICE_TTS_VOICE=voice, HF_ENDPOINT=hub.url).speak("Hello")


async def test_a_crash_costs_one_note(engines, hub, children):
    speech = engines(HF_ENDPOINT=hub.url, TELEGRAM_BOT_TOKEN="1:secret")
    speaking = asyncio.create_task(speech.speak("Hello"))
    await hub.asked.wait()
    children[0].kill()
    with pytest.raises(GolemError, match="crashed"):
        await speaking
    assert await speech.transcribe(wav(bytes(16_000)), "note.wav") == ""
    assert "TELEGRAM_BOT_TOKEN" not in children[0].environment


async def test_closing_ends_a_running_job(engines, hub, children):
    speech = engines(HF_ENDPOINT=hub.url)
    speaking = asyncio.create_task(speech.speak("Hello"))
    await hub.asked.wait()
    await speech.close()
    assert children[0].returncode is not None
    with pytest.raises(asyncio.CancelledError):
        await speaking


async def test_the_child_ends_when_the_server_dies(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    command = (sys.executable, "-m", WORKER, "speak", PIPER_VOICE, tmp_path, "2")
    child = await asyncio.create_subprocess_exec(*command, stdin=PIPE)
    child.stdin.write(b"Hi")
    await hub.asked.wait()
    child.stdin.close()
    assert await child.wait() == 1
