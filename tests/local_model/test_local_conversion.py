"""Variations on the real checkpoint, for the features that it does not have itself."""

import json
import math

import pytest

from golemcore.domain.errors import GolemError

gguf = pytest.importorskip("gguf", reason="the extra `local` is not installed")

from golemcore.adapters.outbound.llm.local.convert import Checkpoint  # noqa: E402

TOOL_TEMPLATE = """\
{%- for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
LLAMA_3_SCALING = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 512,
}


@pytest.fixture
def varied(checkpoint, tmp_path):
    def vary(**changes):
        for name in ("config", "tokenizer", "tokenizer_config"):
            original = json.loads((checkpoint / f"{name}.json").read_bytes())
            (tmp_path / f"{name}.json").write_text(json.dumps(original | changes.get(name, {})))
        return Checkpoint("acme/varied", tmp_path)

    return vary


async def test_a_model_keeps_its_tools_its_shorter_window_and_its_scaling(varied, checkpoint, server, tmp_path):
    model = tmp_path / "varied.gguf"
    varied(
        config={"max_position_embeddings": 2048, "rope_scaling": LLAMA_3_SCALING},
        tokenizer_config={"chat_template": TOOL_TEMPLATE},
    ).convert([checkpoint / "model.safetensors"], model)

    endpoint = await server.endpoint(str(model))
    assert (endpoint.window, endpoint.takes_tools) == (2048, True)
    divisors = gguf.GGUFReader(model).tensors[-1].data
    turns = 512 * 100_000 ** (-20 / 64) / math.tau
    blend = (turns - 1) / (4 - 1)
    assert divisors[[0, 10, -1]] == pytest.approx([1, 1 / ((1 - blend) / 8 + blend), 8])


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"config": {"rope_scaling": {"type": "yarn"}}}, "yarn position scaling"),
        ({"config": {"quantization_config": {}}}, "quantised weights"),
        ({"tokenizer": {"pre_tokenizer": {"type": "Metaspace"}}}, "tokenizer"),
    ],
)
def test_what_would_convert_wrongly_is_refused(varied, changes, complaint):
    with pytest.raises(GolemError, match=complaint):
        varied(**changes)
