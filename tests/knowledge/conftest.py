import pytest
from scripted_graph import Extractor


@pytest.fixture
def extractor():
    return Extractor()


@pytest.fixture
def knowing(start, extractor):
    """Starts an assistant with the knowledge graph on."""

    async def knowing(**given):
        bot = await start(**{"RAG_ENABLED": "true", "RAG_BATCH_WAIT": 0, "RAG_TIMEOUT": 60} | given)
        bot.model.summariser = extractor
        return bot

    return knowing
