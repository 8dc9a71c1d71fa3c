"""An image goes to each provider in its own format."""

import base64
from dataclasses import replace

import pytest
from support.telegram import picture

from golemcore.domain.model.messages import Media
from models.kit import wire


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("compatible", '"image_url": {"url": "data:image/jpeg;base64,…"'),
        ("openai", '{"image_url": "data:image/jpeg;base64,…"'),
        ("anthropic", '"type": "base64", "media_type": "image/jpeg", "data": "…"'),
        ("gemini", '"inline_data": {"data": "…", "mime_type": "image/jpeg"'),
    ],
)
async def test_an_image_reaches_the_provider(connect, name, form):
    bot, server = await connect(name)
    # The stand-ins' own rules know only text, so the form is checked here.
    server.check = lambda body: None
    server.script("A teal square.")
    bot.channel.files["1"] = picture()

    message = replace(bot.message("What is this?"), media=(Media("photo", "1", "photo.png"),))
    assert (await bot.container.conversations().ask(message)).text == "A teal square."

    (kept,) = (bot.workspace / "images").iterdir()
    assert form in wire(server).replace(base64.b64encode(kept.read_bytes()).decode(), "…")
