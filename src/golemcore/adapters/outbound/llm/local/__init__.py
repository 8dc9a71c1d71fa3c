"""The built-in model: llama.cpp in a child process, behind an OpenAI-compatible endpoint on loopback."""

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
