"""Restates a `tokenizer.json` in GGUF's terms."""

import json
from pathlib import Path
from typing import Any

import gguf

LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
# GGUF does not store how text is split into words, only the name of one of llama.cpp's built-in splitters.
SPLITTERS: dict[tuple[str, ...], str] = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (LLAMA_3_SPLIT, "ByteLevel"): "llama-bpe",
}


class Vocabulary:
    def __init__(self, folder: Path, size: int) -> None:
        self._folder = folder
        self._size = size
        self._tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        self._splitter = SPLITTERS.get(_steps(self._tokenizer["pre_tokenizer"] or {}))

    @property
    def is_supported(self) -> bool:
        return self._splitter is not None and self._tokenizer["model"]["type"] == "BPE"

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        # The embedding table often has more rows than there are tokens.
        tokens = [(f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(self._size)]
        for text, number in self._tokenizer["model"]["vocab"].items():
            tokens[number] = (text, gguf.TokenType.NORMAL)
        for added in self._tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            tokens[added["id"]] = (added["content"], kind)

        assert self._splitter
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self._splitter)
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        # The merges, the special tokens' ids and the chat template.
        gguf.SpecialVocab(self._folder, load_merges=True, n_vocab=self._size).add_to_gguf(writer, quiet=True)


def _steps(pre_tokenizer: dict[str, Any]) -> tuple[str, ...]:
    steps = pre_tokenizer.get("pretokenizers", [pre_tokenizer])
    return tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps)
