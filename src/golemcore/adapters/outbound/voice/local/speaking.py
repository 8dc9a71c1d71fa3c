"""Speech with Piper."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from piper import PiperVoice

from golemcore.adapters.outbound.voice.local.audio import Samples, encode
from golemcore.adapters.outbound.voice.local.store import find_piper
from golemcore.domain.errors import GolemError

PAUSE_SECONDS = 0.2
# Piper's memory grows with the length of a sentence.
LONGEST_SENTENCE = 300


def speak(text: str, name: str, cache: Path) -> bytes:
    voice = _load(find_piper(name, cache), cache)
    if not (sounds := list(_sounds(voice, text))):
        raise GolemError(f"The voice {name} cannot pronounce it; set VOICE_TTS_VOICE to one for its language.")
    return encode(np.concatenate(sounds), voice.config.sample_rate)


def _sounds(voice: PiperVoice, text: str) -> Iterator[Samples]:
    pause = np.zeros(int(PAUSE_SECONDS * voice.config.sample_rate), np.float32)
    for sentence in re.split(r"\n|(?<=\w{4}[.!?]) ", text):  # Four letters, so that "Dr." ends no sentence.
        for part in textwrap.wrap(sentence, LONGEST_SENTENCE):
            for chunk in voice.synthesize(part):
                yield from (chunk.audio_float_array, pause)


def _load(file: Path, cache: Path) -> PiperVoice:
    try:
        return PiperVoice.load(file, download_dir=cache)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise GolemError(
            f"The Piper voice {file} cannot be loaded; check it and its .json file, or delete their folder."
        ) from error
