"""Transcription with Whisper."""

from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import get_speech_timestamps

from golemcore.adapters.outbound.voice.local.audio import decode
from golemcore.adapters.outbound.voice.local.store import find_whisper
from golemcore.domain.errors import GolemError

RATE = 16_000


def transcribe(audio: bytes, name: str, cache: Path) -> str:
    samples = decode(audio, RATE)
    # Whisper invents words for silence and noise, so a voice detector has the first say.
    if not (speech := get_speech_timestamps(samples)):
        return ""
    model = _load(find_whisper(name, cache))
    segments, _ = model.transcribe(
        np.concatenate([samples[span["start"] : span["end"]] for span in speech]),
        # With `multilingual`, each window's language is detected anyway. Naming one saves a second pass to find it.
        language="en",
        multilingual=model.model.is_multilingual,
        # Otherwise one wrong phrase can repeat to the end.
        condition_on_previous_text=False,
    )
    return "".join(segment.text for segment in segments).strip()


def _load(folder: Path) -> WhisperModel:
    try:
        return WhisperModel(str(folder), device="cpu", compute_type="int8")
    except Exception as error:  # The tokenizer raises nothing narrower.
        raise GolemError(f"The Whisper model in {folder} cannot be loaded; delete it, or choose another.") from error
