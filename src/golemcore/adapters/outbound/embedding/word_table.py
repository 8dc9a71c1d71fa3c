"""Keeps the model's table of word vectors, which is half of its size, on disk."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

NAME = "embeddings.word_embeddings.weight_quantized"
WIDTH = 384


class WordTable:
    """The model is given a blank table, whose pages take no memory until written. A text's rows go to its top."""

    def __init__(self, model: Path, words: int) -> None:
        import numpy as np
        from onnxruntime import OrtValue

        self._model = model
        self._start = _start_of_table(model, words * WIDTH)
        self._rows = np.frombuffer(mmap.mmap(-1, words * WIDTH), np.uint8).reshape(words, WIDTH)
        self.blank: Any = OrtValue.ortvalue_from_numpy(self._rows)

    def fill(self, ids: Sequence[int]) -> range:
        """Returns the ids under which the model now finds these words."""
        with self._model.open("rb", buffering=0) as file:
            for row, word in enumerate(ids):
                file.seek(self._start + word * WIDTH)
                file.readinto(self._rows[row].data)
        return range(len(ids))


def _start_of_table(model: Path, size: int) -> int:
    """In ONNX's protobuf a tensor's name is followed by a tag, its size as a varint, and its bytes."""
    count = bytes(size >> shift & 0x7F | 0x80 * (shift < 21) for shift in (0, 7, 14, 21))
    header = NAME.encode() + b"\x4a" + count
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (found := content.find(header)) < 0:
            raise ValueError(f"{model} has no table of words.")
    return found + len(header)
