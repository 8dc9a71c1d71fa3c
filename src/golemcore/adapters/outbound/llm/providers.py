"""The providers that need nothing but their key, and the models that each key picks."""

from collections.abc import Mapping
from dataclasses import dataclass

from golemcore.domain.model.llm import ModelChoice
from golemcore.domain.model.tiers import Tier

FIRST_LISTED = "auto"
"""Stands for whichever model an endpoint of the user's own serves."""


@dataclass(frozen=True)
class Provider:
    name: str
    keys: tuple[str, ...]
    fast: str
    default: str
    strong: str
    url: str | None = None
    """Where it speaks OpenAI's chat-completions format, which spares us LiteLLM."""
    graded: bool = True
    """Whether its tiers differ in reasoning effort by default."""

    def key(self, variables: Mapping[str, str]) -> str | None:
        return next((variables[name] for name in self.keys if name in variables), None)

    def choice(self, tier: Tier) -> ModelChoice:
        model, effort = {
            Tier.FAST: (self.fast, "none"),
            Tier.DEFAULT: (self.default, "low"),
            Tier.SMART: (self.strong, "high"),
            Tier.CODING: (self.strong, "medium"),
        }[tier]
        return ModelChoice(f"{self.name}/{model}", effort if self.graded else None)


OPENAI = Provider(
    "openai", ("OPENAI_API_KEY",), "gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol", "https://api.openai.com/v1"
)
OLLAMA = Provider("ollama", ("OLLAMA_API_KEY",), FIRST_LISTED, FIRST_LISTED, FIRST_LISTED, graded=False)

# With several keys, the first here wins.
PROVIDERS = {
    provider.name: provider
    for provider in (
        OPENAI,
        Provider("anthropic", ("ANTHROPIC_API_KEY",), "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"),
        Provider(
            "gemini",
            ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
            "gemini-flash-lite-latest",
            "gemini-flash-latest",
            "gemini-pro-latest",
        ),
        Provider(
            "openrouter",
            ("OPENROUTER_API_KEY",),
            "openai/gpt-6-luna",
            "openai/gpt-6.2-sol",
            "openai/gpt-6.2-sol",
            "https://openrouter.ai/api/v1",
        ),
        Provider(
            "deepseek",
            ("DEEPSEEK_API_KEY",),
            "deepseek-flash",
            "deepseek-flash",
            "deepseek-v4-pro",
            "https://api.deepseek.com",
        ),
        OLLAMA,
    )
}

# LiteLLM's better-known providers, by the start of their key's name. The rest get a typical model from its table.
OTHER_PICKS = {
    "cerebras": "cerebras/gpt-oss-120b",
    "cohere": "cohere_chat/command-a-03-2025",
    "dashscope": "dashscope/qwen4-max",
    "groq": "groq/openai/gpt-oss-120b",
    "minimax": "minimax/MiniMax-M3",
    "mistral": "mistral/mistral-large-latest",
    "moonshot": "moonshot/kimi-k3",
    "xai": "xai/grok-4.7",
    "zai": "zai/glm-5.3",
    **dict.fromkeys(("fireworks", "fireworks_ai"), "fireworks_ai/accounts/fireworks/models/minimax-m3"),
    **dict.fromkeys(("together", "togetherai", "together_ai"), "together_ai/zai-org/GLM-5.3"),
}
# People hold these keys for other work, or must name a deployment, so the key alone sends no chat there.
NEVER_PICKED = {"azure", "azure_ai", "cloudflare", "databricks", "oci", "replicate", "snowflake", "wandb", "watsonx"}
KEY_NAMES = {name for provider in PROVIDERS.values() for name in provider.keys}


def key_name(provider: str) -> str:
    return PROVIDERS[provider].keys[0] if provider in PROVIDERS else f"{provider.upper()}_API_KEY"
