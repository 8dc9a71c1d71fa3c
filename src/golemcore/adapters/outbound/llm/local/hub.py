"""Downloads a model from the Hugging Face hub, as GGUF or as weights to convert."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import huggingface_hub
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

from golemcore.adapters.outbound.llm.local.convert import Checkpoint
from golemcore.domain.errors import GolemError

# Four bits is the usual balance of size and quality. Failing that, more is safer than fewer.
QUANTISATIONS = ("Q4_K_M", "Q4_K_S", "Q5_K_M", "Q4_0", "Q6_K", "Q8_0", "F16", "BF16")
PART_NUMBER = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
REQUIRED_FILES = {"config.json", "tokenizer.json"}
OPTIONAL_FILES = {"tokenizer_config.json", "chat_template.jinja"}


def fetch_gguf(repository: str, choice: str | None, folder: Path) -> list[Path]:
    """Leaves the model in `folder`, and returns its parts."""
    # The hub's advice and retries would scroll through the chat, and a failure gets its own sentence.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")

    with _plain_errors(repository):
        listing = huggingface_hub.model_info(repository, timeout=30)
    files = sorted(file.rfilename for file in listing.siblings or [])

    def download(names: list[str], *, show_progress: bool) -> list[Path]:
        if show_progress:
            print(f"Downloading {repository}. This happens once.", file=sys.stderr)
            enable_progress_bars()
        else:
            disable_progress_bars()
        with _plain_errors(repository):
            for name in names:
                huggingface_hub.hf_hub_download(repository, name, revision=listing.sha, local_dir=folder)
        return [folder / name for name in names]

    if parts := choose_gguf(repository, files, choice):
        return download(parts, show_progress=True)

    weights = [file for file in files if re.fullmatch(r"model[^/]*\.safetensors", file)]
    if not (weights and REQUIRED_FILES.issubset(files)):
        raise GolemError(f"{repository} holds no GGUF file and no weights to convert; choose a GGUF repository.")
    if choice and choice.upper() != "Q8_0":
        raise GolemError(f"{repository} holds no GGUF files to choose from; remove ':{choice}' to convert it.")
    # The small files come first, so that an unsupported model is refused before gigabytes are fetched.
    download([file for file in files if file in REQUIRED_FILES | OPTIONAL_FILES], show_progress=False)
    checkpoint = Checkpoint(repository, folder)
    converted = folder / "model-Q8_0.gguf"
    checkpoint.convert(download(weights, show_progress=True), converted)
    return [converted]


def choose_gguf(repository: str, files: list[str], choice: str | None) -> list[str]:
    """The parts of the model that `choice` names by quantisation or file name. Empty if there is no GGUF at all."""
    models: dict[str, list[str]] = {}
    for file in files:
        if file.endswith(".gguf") and "mmproj" not in file.lower():  # An mmproj file is an add-on for images.
            models.setdefault(PART_NUMBER.sub("", file), []).append(file)
    if not models:
        return []

    for wanted in [PART_NUMBER.sub("", choice)] if choice else QUANTISATIONS:
        ending = re.compile(rf"(^|[-_./]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
        if matches := [model for model in models if ending.search(model)]:
            return models[min(matches, key=len)]
    if len(models) == 1 and not choice:
        return models.popitem()[1]
    names = ", ".join(PurePosixPath(model).name for model in models)
    raise GolemError(f"{repository} has no {choice or 'usual'} model; put a colon and one of these after it: {names}.")


@contextmanager
def _plain_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError as error:
        raise GolemError(f"{repository} is gated; accept its terms on the model hub and set HF_TOKEN.") from error
    except RepositoryNotFoundError as error:
        raise GolemError(
            f"The model hub has no repository {repository}; check the name, or set HF_TOKEN if it is private."
        ) from error
    except HfHubHTTPError as error:
        raise GolemError(
            f"The model hub refused {repository} (HTTP {error.response.status_code}); "
            "check the name and HF_TOKEN, or try again later."
        ) from error
    except Exception as error:  # The hub's HTTP and Xet clients share no narrower base class.
        if isinstance(error, OSError) and error.errno:  # The disk's fault: the clients wrap socket errors.
            raise
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise GolemError(
            f"{repository} could not be downloaded ({cause}); check the network, or name a .gguf file on disk."
        ) from error
