"""Voice through the real container."""

import pytest
from voice_notes import send_note
from voice_providers import KEY, OPUS


@pytest.fixture
async def bot(start, addresses):
    return await start(**addresses, GROQ_API_KEY=KEY, ELEVENLABS_API_KEY=KEY, speech=None)


async def test_a_notes_words_reach_the_model(bot):
    await send_note(bot, OPUS)
    assert "Water the ferns." in bot.model.seen


@pytest.mark.parametrize(("failure", "cause"), [((503, ""), "Groq is down"), ((200, '{"text": ""}'), "no words")])
async def test_a_failed_transcription_says_so(bot, groq, failure, cause):
    groq.failure = failure
    await send_note(bot, OPUS)
    (reply,) = bot.channel.sent
    assert "could not be transcribed" in reply.text
    assert cause in reply.text
    assert bot.model.turns == []


@pytest.mark.parametrize(
    ("mode", "spoken"), [("never", []), ("reply", ["To the note."]), ("always", ["To the text.", "To the note."])]
)
async def test_the_voice_mode_is_obeyed(bot, elevenlabs, mode, spoken):
    await bot.say(f"/settings voice {mode}")
    bot.model.script("To the *text*.", "To the *note*.")
    await bot.submit("Hello there.")
    await bot.settle()
    await send_note(bot, OPUS)
    assert [body["text"] for body in elevenlabs.asked] == spoken
    assert bot.channel.spoken == [OPUS] * len(spoken)
    assert [reply.text for reply in bot.channel.sent[-2:]] == ["To the *text*.", "To the *note*."]


async def test_the_text_arrives_when_speech_fails(bot, elevenlabs):
    elevenlabs.failure = 500, ""
    await bot.say("/settings voice reply")
    await send_note(bot, OPUS)
    answer, apology = bot.channel.sent[-2:]
    assert answer.text == "ok"
    assert "could not say that aloud. ElevenLabs is down" in apology.text
