import pytest
from support.telegram import Telegram


@pytest.fixture
async def telegram():
    async with Telegram() as server:
        yield server


@pytest.fixture
async def bot(start, telegram):
    return await start(BOT_HTTP_PORT=0, BOT_HTTP_TOKEN="http-token-0123456789", **telegram.settings)
