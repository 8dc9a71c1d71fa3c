"""Reads and writes audio files, with the FFmpeg that PyAV's wheel carries."""

import io
from collections.abc import Iterator
from itertools import chain

import av
import numpy as np
from numpy.typing import NDArray

from golemcore.domain.errors import GolemError

Samples = NDArray[np.float32]

LONGEST_MINUTES = 15
OPUS_RATE = 48_000
OPUS_BITS_PER_SECOND = 32_000
# Among FFmpeg's other formats are playlists, which would have it open the files and addresses that they name.
FORMATS = "ogg,mov,matroska,mp3,wav,flac,aac"
UNREADABLE = "The audio is damaged or in a format that I cannot read; try again."


def decode(audio: bytes, rate: int) -> Samples:
    pieces, room = [], LONGEST_MINUTES * 60 * rate
    try:
        # Counted while decoding, because a file's header can claim any length.
        for piece in _mono_pieces(audio, rate):
            if (room := room - len(piece)) < 0:
                raise GolemError(f"It is longer than {LONGEST_MINUTES} minutes; send it in shorter parts.")
            pieces.append(piece)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise GolemError(UNREADABLE) from error
    if not pieces:
        raise GolemError(UNREADABLE)
    return np.concatenate(pieces, dtype=np.float32)


def encode(samples: Samples, rate: int) -> bytes:
    """Mono Opus in Ogg, which Telegram shows as a voice note."""
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    file = io.BytesIO()
    with av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", rate=OPUS_RATE, layout="mono", bit_rate=OPUS_BITS_PER_SECOND)
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def to_opus(audio: bytes) -> bytes:
    return encode(decode(audio, OPUS_RATE), OPUS_RATE)


def _mono_pieces(audio: bytes, rate: int) -> Iterator[Samples]:
    resampler = av.AudioResampler(format="flt", layout="mono", rate=rate)
    with av.open(io.BytesIO(audio), "r", container_options={"format_whitelist": FORMATS}) as container:
        if not container.streams.audio:
            return
        for frame in chain(container.decode(audio=0), [None]):
            for resampled in resampler.resample(frame):
                yield np.asarray(resampled.to_ndarray()[0], dtype=np.float32)
