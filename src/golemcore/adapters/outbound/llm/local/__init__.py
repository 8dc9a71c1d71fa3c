"""The built-in model: llama.cpp in a child process, behind an OpenAI-compatible endpoint on loopback."""

# The smaller SmolLM2 models refuse or miss plain questions, depending on the wording of the system prompt.
DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
