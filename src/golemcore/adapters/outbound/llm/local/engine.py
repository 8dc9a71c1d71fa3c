"""llama.cpp's own HTTP server, set up for one person's machine. Only the child process imports this."""

import os
import re
import secrets
import sys
import tempfile
from pathlib import Path

import httpx
import xllamacpp

from golemcore.adapters.outbound.llm.local.server import LocalEndpoint
from golemcore.domain.errors import GolemError

# Memory for the whole window is taken at the start, and 128k tokens of it can outweigh the model.
MAX_WINDOW = 8192
LOG_ERRORS_ONLY = 1
STDERR = 2


class Engine:
    """Serves a GGUF file for as long as this object lives, and takes over the process's stderr."""

    def __init__(self, model: Path) -> None:
        self._key = secrets.token_urlsafe(32)
        with tempfile.TemporaryFile() as log:
            os.dup2(log.fileno(), STDERR)
            try:
                self._server = xllamacpp.Server(_parameters(model, self._key))
            except RuntimeError as error:
                # The exception is the same whatever went wrong. Only the log has the cause.
                log.seek(0)
                raise GolemError(_explain(model, log.read().decode(errors="replace"))) from error

    def endpoint(self) -> LocalEndpoint:
        address = self._server.listening_address
        response = httpx.get(f"{address}/props", headers={"Authorization": f"Bearer {self._key}"}, trust_env=False)
        properties = response.raise_for_status().json()
        # llama.cpp finds these by rendering the template with a tool and a call, and seeing whether they are used.
        template = properties["chat_template_caps"]
        return LocalEndpoint(
            base_url=f"{address}/v1",
            api_key=self._key,
            window=properties["default_generation_settings"]["n_ctx"],
            takes_tools=template["supports_tools"] and template["supports_tool_calls"],
        )


def _parameters(model: Path, key: str) -> xllamacpp.CommonParams:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(model)
    parameters.verbosity = LOG_ERRORS_ONLY

    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.endpoint_slots = False

    parameters.n_ctx = MAX_WINDOW
    parameters.cache_ram_mib = 512  # For the prompts of idle conversations. The default is 8 GB.
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = _threads()

    # Defaults that a request may override. Small models invent facts when hot, and may never stop.
    parameters.sampling.temp = 0.2
    parameters.sampling.top_p = 0.9
    parameters.n_predict = 2048
    return parameters


def _threads() -> int:
    """About one for each physical core: the threads wait for each other, so a surplus slows them all."""
    processors = os.cpu_count() or 1
    if sys.platform == "linux":
        processors = len(os.sched_getaffinity(0))
    return min(processors, max(4, processors // 2), 16)


def _explain(model: Path, log: str) -> str:
    if unknown := re.search(r"unknown model architecture: '(.*)'", log):
        return (
            f"{model} has the architecture {unknown[1]}, which this llama.cpp cannot run; "
            "upgrade xllamacpp or choose another model."
        )
    cause = re.search(r"error loading model: (.+)", log)
    return (
        f"llama.cpp could not load {model} ({cause[1].strip() if cause else 'it may be too large for the memory'}); "
        "fetch the file again or choose another model."
    )
