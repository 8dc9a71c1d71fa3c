"""Every other provider, through LiteLLM. It takes seconds to import, so only a run that needs it does."""

import logging
import os
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from golemcore.adapters.outbound.llm.decoding import Decoder
from golemcore.adapters.outbound.llm.encoding import Json
from golemcore.adapters.outbound.llm.endpoints import Endpoints
from golemcore.adapters.outbound.llm.failures import failure, unreachable
from golemcore.adapters.threads import detached, finished
from golemcore.domain.errors import ModelError
from golemcore.domain.model.llm import ModelInfo


class LiteLlmTransport:
    def __init__(self, endpoints: Endpoints, variables: Mapping[str, str], timeout: float) -> None:
        self._endpoints = endpoints
        self._variables = variables
        self._timeout = timeout
        self._library: Future[Any] | None = None

    async def stream(self, model: ModelInfo, body: Json, decoder: Decoder) -> None:
        self._library = self._library or detached(self._import)
        litellm = await finished(self._library)
        if model.provider not in litellm.provider_list:
            raise ModelError(f"LiteLLM knows no provider named {model.provider}; write the model as provider/model.")
        options: Json = {"model": model.name, "api_key": self._endpoints.key(model.provider)}
        if model.provider == "ollama":
            options |= {"model": model.name.replace("ollama/", "ollama_chat/", 1), "num_ctx": model.window}
            options |= {"api_base": self._endpoints.ollama().url}
        try:
            chunks = await litellm.acompletion(**body | options, timeout=self._timeout, max_retries=0, drop_params=True)
            async for chunk in chunks:
                decoder.feed(chunk.model_dump(exclude_none=True))
        except ModelError:
            raise
        except litellm.Timeout:
            raise unreachable(model.name, "did not answer in time") from None
        except litellm.APIConnectionError:
            raise unreachable(model.name, "could not be reached") from None
        except Exception as error:
            headers = getattr(error, "litellm_response_headers", None) or {}
            raise failure(model.name, getattr(error, "status_code", 500), str(error), headers) from None

    def _import(self) -> Any:
        # LiteLLM reads providers' settings from the environment alone.
        os.environ.update(self._variables)
        # Without these it fetches tables from the network, and reads a .env file of its own accord.
        os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION")
        import litellm

        litellm.suppress_debug_info = True
        logging.getLogger("LiteLLM").disabled = True
        return litellm
