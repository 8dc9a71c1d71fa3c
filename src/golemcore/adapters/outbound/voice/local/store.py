"""Turns a model's name into files on disk, fetching them the first time and never touching the network after."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from golemcore.domain.errors import GolemError

PIPER_VOICES = "rhasspy/piper-voices"
PIPER_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
WHISPER_SIZE = re.compile(r"(tiny|base|small|medium|large)[\w.-]*")
WHISPER_FILES = ["config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json"]


def find_whisper(name: str, cache: Path) -> Path:
    """A folder in CTranslate2's format."""
    if ((own := Path(name).expanduser()) / "model.bin").is_file():
        return own
    repository = f"openai/whisper-{name}" if WHISPER_SIZE.fullmatch(name) else name
    if not HUB_NAME.fullmatch(repository):
        raise GolemError(f"{name} is not a Whisper model; set VOICE_STT_MODEL to one such as openai/whisper-base.")

    def fetch(scratch: Path) -> Path:
        from golemcore.adapters.outbound.voice.local.convert import convert_whisper

        files = [*WHISPER_FILES, "model.safetensors"]
        _download(repository, files, scratch / "published", name, "VOICE_STT_MODEL")
        try:
            convert_whisper(scratch / "published", scratch / "converted")
        except (KeyError, ValueError) as error:
            raise GolemError(f"{name} is not a Whisper model that I can convert; change VOICE_STT_MODEL.") from error
        return scratch / "converted"

    return _once(cache / repository.replace("/", "--"), fetch)


def find_piper(name: str, cache: Path) -> Path:
    """An .onnx file, with its .onnx.json beside it."""
    if name.endswith(".onnx"):
        return Path(name).expanduser()
    if not (parts := PIPER_NAME.fullmatch(name)):
        raise GolemError(f"{name} is not a Piper voice; set VOICE_TTS_VOICE to one such as en_US-john-medium.")
    place = "{language}/{locale}/{speaker}/{quality}".format_map(parts.groupdict())

    def fetch(scratch: Path) -> Path:
        _download(PIPER_VOICES, [f"{place}/{name}.onnx.json", f"{place}/{name}.onnx"], scratch, name, "VOICE_TTS_VOICE")
        return scratch / place

    return _once(cache / name, fetch) / f"{name}.onnx"


def _once(folder: Path, fetch: Callable[[Path], Path]) -> Path:
    """`fetch` works in a scratch folder and its result is renamed, so `folder` is either whole or absent."""
    if folder.is_dir():
        return folder
    scratch = folder.with_name(f".{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            try:
                if not folder.is_dir():  # Another note may have fetched it while this one waited.
                    fetch(scratch).rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise GolemError(
            f"The model could not be saved in {folder.parent} ({error.strerror}); check its permissions and free space."
        ) from error
    return folder


def _download(repository: str, files: list[str], folder: Path, name: str, setting: str) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for file in files:
            hf_hub_download(repository, file, local_dir=folder)
    except Exception as error:  # The hub's HTTP and Xet clients share no narrower base class.
        if isinstance(error, OSError) and error.errno:  # The disk's fault: the clients wrap socket errors.
            raise
        raise GolemError(f"{name} could not be downloaded; check the network and {setting}.") from error
