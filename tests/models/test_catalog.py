"""Which model a key picks, and what is known of it."""

import json

import pytest

from golemcore.adapters.outbound.llm.providers import FIRST_LISTED, OTHER_PICKS, PROVIDERS
from golemcore.adapters.outbound.llm.table import ModelTable
from golemcore.domain.errors import GolemError
from golemcore.domain.model.llm import ModelChoice
from golemcore.domain.model.tiers import Tier
from models.kit import NO_MODELS, each, spent
from models.kit import PROVIDERS as STAND_INS

PICKED = {provider.choice(tier).name for provider in PROVIDERS.values() for tier in Tier} | {*OTHER_PICKS.values()}


@pytest.fixture
def models_json(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace/models.json"


def test_every_model_that_a_key_picks_is_priced_and_takes_tools(models_json):
    table = ModelTable(models_json)
    known = [table.info(name) for name in PICKED if not name.endswith(FIRST_LISTED)]

    assert [model.name for model in known if not (model.output_price and model.takes_tools)] == []


@pytest.mark.parametrize(
    ("keys", "picked"),
    [
        ("XAI_API_KEY", "xai/grok-4.7"),
        ("TOGETHERAI_API_KEY", "together_ai/"),
        ("COHERE_API_KEY", "cohere_chat/"),
        ("DEEPINFRA_API_KEY", "deepinfra/"),
        ("GEMINI_API_KEY", "gemini/"),
        ("GROQ_API_KEY ANTHROPIC_API_KEY", "anthropic/"),
        ("WANDB_API_KEY CLOUDFLARE_API_KEY BRAVE_SEARCH_API_KEY", "local/"),
    ],
)
async def test_a_key_picks_its_providers_model_but_a_key_for_other_work_does_not(start, keys, picked):
    bot = await start(**NO_MODELS | dict.fromkeys(keys.split(), "a-key"))

    assert bot.container.catalog().choice(Tier.DEFAULT).name.startswith(picked)


async def test_a_tier_that_is_not_set_follows_the_default(start):
    settings = {"BOT_ROUTER_DEFAULT_MODEL": "groq/one", "BOT_ROUTER_DEFAULT_MODEL_REASONING": "low"}
    settings |= {"BOT_ROUTER_SMART_MODEL_REASONING": "high", "BOT_ROUTER_CODING_MODEL": "groq/two"}
    catalog = (await start(**NO_MODELS | settings)).container.catalog()

    assert catalog.choice(Tier.FAST) == ModelChoice("groq/one", "low")
    assert catalog.choice(Tier.SMART) == ModelChoice("groq/one", "high")
    assert catalog.choice(Tier.CODING) == ModelChoice("groq/two")


def test_a_model_is_found_under_its_other_names_but_ollamas_copy_has_no_makers_price(models_json):
    table = ModelTable(models_json)

    assert table.info("openrouter/anthropic/claude-haiku-4.5").window == 200_000
    assert table.info("xai/grok-latest").output_price
    assert table.info("ollama/deepseek-v4-pro").output_price is None


async def test_an_unknown_price_is_not_zero(connect):
    bot, _ = await connect("compatible")
    await bot.say("Hello")

    assert (await spent(bot)).unpriced_calls == 1


async def test_models_json_sets_prices_and_abilities_even_with_a_bom_and_crlf(connect, models_json):
    facts = {"input_price": 2, "output_price": 10, "takes_tools": False, "takes_temperature": False, "reasons": False}
    models_json.write_text(json.dumps({"house-model": facts}, indent=2), "utf-8-sig", newline="\r\n")
    bot, server = await connect("compatible", BOT_ROUTER_TEMPERATURE=1, BOT_ROUTER_DEFAULT_MODEL_REASONING="low")

    assert (await bot.say("Hello")).text == "ok"
    assert (await spent(bot)).dollars == pytest.approx(0.0022)
    assert not server.last.keys() & {"tools", "temperature", "reasoning_effort"}


@each("compatible", "openai", "anthropic", "gemini", "ollama")
async def test_models_json_sets_the_output_limit_and_window(connect, models_json, name):
    model = STAND_INS[name].model
    models_json.write_text(json.dumps({model: {"max_output": 4321, "window": 65_536}}))
    bot, server = await connect(name)

    assert (await bot.say("Hello")).text == "ok"
    assert ": 4321" in json.dumps(server.last)
    assert (await bot.container.catalog().info(model)).window == 65_536
    assert name != "ollama" or server.last["options"]["num_ctx"] == 65_536


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": {"window": 1,}}', "line 2 is not valid JSON"),
        ("[]", "must map model names"),
        ('{"a": 5}', "a in .* is not valid"),
        ('{"a": {"windw": 5}}', "a → windw .* the fields are window"),
        ('{"a": {"window": 0}}', "a → window"),
        ('{"a": {"input_price": Infinity}}', "a → input_price"),
    ],
)
def test_a_fault_in_models_json_is_placed(models_json, text, cause):
    models_json.write_text(text)

    with pytest.raises(GolemError, match=cause):
        ModelTable(models_json)
