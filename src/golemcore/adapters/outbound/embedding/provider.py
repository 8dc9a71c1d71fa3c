"""A provider's embeddings, through the OpenAI-compatible route that Ollama has too."""

from collections.abc import Mapping, Sequence

from golemcore.adapters.outbound.embedding.base import BatchingEncoder, unit_rows
from golemcore.adapters.outbound.llm.direct import DirectTransport
from golemcore.adapters.outbound.llm.encoding import Json
from golemcore.adapters.outbound.llm.endpoints import Endpoint, Endpoints
from golemcore.adapters.outbound.llm.providers import OLLAMA, key_name
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.embedding import Vectors

BATCH = 32
TIMEOUT = 10


class ProviderEncoder(BatchingEncoder):
    def __init__(self, name: str, endpoints: Endpoints, variables: Mapping[str, str]) -> None:
        super().__init__(name, BATCH)
        self._provider, _, self._model = name.partition("/")
        self._endpoints = endpoints
        self._variables = variables
        self._transport = DirectTransport(TIMEOUT)

    async def close(self) -> None:
        await super().close()
        await self._transport.close()

    async def _embed(self, texts: Sequence[str]) -> Vectors:
        def read(answer: Json) -> Vectors:
            import numpy as np

            rows = unit_rows([row["embedding"] for row in sorted(answer["data"], key=lambda row: row.get("index", 0))])
            if len(rows) != len(texts) or not rows.size or not np.isfinite(rows).all():
                raise ValueError("These are not one vector for each text.")
            return rows

        body = {"model": self._model, "input": list(texts)}
        return await self._transport.look_up(self._endpoint(), self.name, "embeddings", read, body)

    def _endpoint(self) -> Endpoint:
        if self._provider == OLLAMA.name:
            ollama = self._endpoints.ollama()
            return Endpoint(f"{ollama.url}/v1", ollama.key)
        if endpoint := self._endpoints.compatible(self._provider):
            return endpoint
        if url := self._endpoints.own_url(self._provider):
            key = self._endpoints.key(self._provider) or self._variables.get(key_name(self._provider))
            return Endpoint(url.rstrip("/"), key)
        raise GolemError(
            f"No address is known for the embeddings of {self._provider}; "
            f"set {self._provider.upper()}_API_BASE to an OpenAI-compatible one, or change BOT_EMBEDDING_MODEL."
        )
