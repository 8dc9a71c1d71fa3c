"""Turns a model's name into a GGUF file on disk, fetching it the first time."""

import re
import shutil
from pathlib import Path

from filelock import FileLock

from golemcore.domain.errors import GolemError

HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<choice>[\w./-]+))?")


def find_gguf(name: str, cache: Path) -> Path:
    on_hub = HUB_NAME.fullmatch(name)
    if name.lower().endswith(".gguf") and not (on_hub and on_hub["choice"]):
        return _checked(Path(name).expanduser())
    if not on_hub:
        raise GolemError(f"{name!r} is not a local model's name; give a .gguf file's path or a hub's owner/repository.")

    folder = cache / re.sub("[/:]", "--", name)
    if not _models_in(folder):
        try:
            _install(on_hub["repository"], on_hub["choice"], folder)
        except OSError as error:
            raise GolemError(
                f"The model {name} could not be saved in {cache} ({error.strerror or error}); "
                "make sure that the folder is writable and its disk has room."
            ) from error
    # Given the first part of a split model, llama.cpp finds the others.
    return _checked(min(_models_in(folder)))


def _install(repository: str, choice: str | None, folder: Path) -> None:
    """Works in a scratch folder and renames the result, so `folder` is either whole or absent."""
    from golemcore.adapters.outbound.llm.local.hub import fetch_gguf

    scratch = folder.with_name(f".{folder.name}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if _models_in(folder):  # Another process fetched it while this one waited.
            return
        for leftover in (scratch, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        finished = scratch / "finished"
        finished.mkdir(parents=True)
        try:
            for file in fetch_gguf(repository, choice, scratch / "download"):
                file.rename(finished / file.name)
            finished.rename(folder)
        finally:
            shutil.rmtree(scratch)


def _models_in(folder: Path) -> list[Path]:
    return list(folder.glob("*.gguf"))


def _checked(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise GolemError(f"The model file {path} cannot be read ({error.strerror}); check its path.") from error
    if magic != b"GGUF":
        raise GolemError(f"{path} is not a GGUF file; fetch it again or choose another model.")
    return path
