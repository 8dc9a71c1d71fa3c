"""Each provider as the tests meet it: its stand-in, and the settings that lead there."""

import json
from dataclasses import dataclass

import pytest

from golemcore.testing import MODELS
from models.standins.anthropic import Anthropic
from models.standins.base import KEY, Reply, calling
from models.standins.chat import Chat, DeepSeek, Groq, Kimi, Mistral, OpenRouter
from models.standins.gemini import Gemini
from models.standins.ollama import Ollama
from models.standins.responses import Responses

NO_MODELS = dict.fromkeys(MODELS, "")
NOW = calling("datetime")
TWO_CALLS = Reply("Looking.", (("datetime", "{}"), ("filesystem", '{"operation": "list_directory", "path": "."}')))


@dataclass(frozen=True)
class Provider:
    stand_in: type
    model: str
    """The one that its key picks."""
    key: str | None
    address: str
    root: str = ""

    def settings(self, server):
        return {self.address: server.url + self.root} | ({self.key: KEY} if self.key else {})


PROVIDERS = {
    "compatible": Provider(Chat, "openai/house-model", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "openai": Provider(Responses, "openai/gpt-6.1-terra", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "anthropic": Provider(Anthropic, "anthropic/claude-sonnet-5-6", "ANTHROPIC_API_KEY", "ANTHROPIC_API_BASE"),
    "gemini": Provider(Gemini, "gemini/gemini-flash-latest", "GOOGLE_API_KEY", "GEMINI_API_BASE", "/v1beta"),
    "openrouter": Provider(OpenRouter, "openrouter/openai/gpt-6.2-sol", "OPENROUTER_API_KEY", "OPENROUTER_API_BASE"),
    "deepseek": Provider(DeepSeek, "deepseek/deepseek-flash", "DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE"),
    "ollama": Provider(Ollama, "ollama/qwen3:8b", None, "OLLAMA_API_BASE"),
    "mistral": Provider(Mistral, "mistral/mistral-large-latest", "MISTRAL_API_KEY", "MISTRAL_API_BASE", "/v1"),
    "moonshot": Provider(Kimi, "moonshot/kimi-k3", "MOONSHOT_API_KEY", "MOONSHOT_API_BASE", "/v1"),
    "groq": Provider(Groq, "groq/openai/gpt-oss-120b", "GROQ_API_KEY", "GROQ_API_BASE", "/v1"),
}
# One for each way that a stream is parsed.
FORMATS = ("compatible", "openai", "anthropic", "gemini", "ollama", "mistral")


def each(*names):
    return pytest.mark.parametrize("name", names or PROVIDERS)


def wire(server):
    """The conversation in the server's latest request, as text."""
    return json.dumps(server.last[server.history], ensure_ascii=False)


async def spent(bot):
    (total,) = await bot.container.ledger().totals()
    return total
