"""Any `sentence-transformers` model, by its name on the hub or its folder."""

from importlib import import_module

from golemcore.adapters.outbound.embedding.base import unit_rows
from golemcore.adapters.outbound.embedding.local import LocalEncoder, Model
from golemcore.domain.errors import GolemError

BATCH = 8


class SentenceEncoder(LocalEncoder):
    def __init__(self, name: str) -> None:
        super().__init__(name, BATCH, lambda: _open(name))


def _open(name: str) -> Model:
    try:
        library = import_module("sentence_transformers")
    except ImportError:
        raise GolemError(
            f'The embedding model {name} needs an extra; run `pip install ".[sentence-transformers]"`.'
        ) from None
    # A model that is at hand loads without asking the hub, which takes long when there is no network.
    for offline in (True, False):
        try:
            model = library.SentenceTransformer(name, local_files_only=offline)
        except Exception as error:
            cause = error
        else:
            return lambda texts: unit_rows(model.encode(list(texts), show_progress_bar=False))
    raise GolemError(
        f"The embedding model {name} could not be loaded ({type(cause).__name__}); "
        "check BOT_EMBEDDING_MODEL and the network."
    ) from cause
