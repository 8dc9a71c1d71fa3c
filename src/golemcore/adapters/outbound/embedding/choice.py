"""Which encoder BOT_EMBEDDING_MODEL names."""

from collections.abc import Mapping

from golemcore.adapters.outbound.embedding.base import BatchingEncoder
from golemcore.adapters.outbound.embedding.onnx import REPOSITORY, OnnxEncoder
from golemcore.adapters.outbound.embedding.provider import ProviderEncoder
from golemcore.adapters.outbound.embedding.sentence import SentenceEncoder
from golemcore.adapters.outbound.llm.endpoints import Endpoints
from golemcore.adapters.outbound.llm.providers import PROVIDERS

BUILT_IN = (REPOSITORY, "all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2")


def encoder_for(name: str | None, endpoints: Endpoints, variables: Mapping[str, str]) -> BatchingEncoder:
    if not name or name in BUILT_IN:
        return OnnxEncoder()
    prefix = name.partition("/")[0]
    if prefix in PROVIDERS or endpoints.own_url(prefix):
        return ProviderEncoder(name, endpoints, variables)
    return SentenceEncoder(name)
