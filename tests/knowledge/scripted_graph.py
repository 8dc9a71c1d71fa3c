"""A model that finds entities as LightRAG asks, and the few things that these tests all do."""

import re
from importlib.util import find_spec
from itertools import pairwise

import pytest

needs_lightrag = pytest.mark.skipif(not find_spec("lightrag"), reason='LightRAG is not installed: pip install ".[rag]"')

NAMES = "Marisol|Quillfeather|Tobermory|Zanzibar|Okonkwo|Lindqvist"


def extraction(prompt):
    """Each name is an entity, described by its line in other words, and related to the next name on that line."""
    rows = []
    for line in prompt.splitlines():
        names, words = re.findall(NAMES, line), " ".join(reversed(re.findall(r"\w+", line)))
        rows += [f"entity<|#|>{name}<|#|>Person<|#|>{name}: {words}" for name in names]
        rows += [f"relation<|#|>{one}<|#|>{other}<|#|>knows<|#|>{words}" for one, other in pairwise(names)]
    return "\n".join([*rows, "<|COMPLETE|>"])


class Extractor:
    def __init__(self):
        self.prompts = []

    def __call__(self, request):
        self.prompts.append(prompt := request.prompt.messages[-1].text)
        return extraction(prompt)

    def read(self, words):
        return sum(words in prompt for prompt in self.prompts)


async def indexed(bot, owner="owner"):
    bot.container.knowledge().catch_up(owner)
    await bot.container.knowledge().idle()


async def add(bot, name, text, owner="owner", outside=False):
    (file := bot.home / name).write_text(text, "utf-8")
    await bot.container.knowledge().add(owner, name, file, outside=outside)


async def found(bot, question, owner="owner", budget=3000, in_view=()):
    return await bot.container.knowledge().search(owner, question, budget, in_view)


async def texts(bot, question, owner="owner"):
    return "\n".join(excerpt.text for excerpt in await found(bot, question, owner))


def holding(folder, word):
    """The files in which these bytes are, in any case."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return [file.name for file in files if word.lower().encode() in file.read_bytes().lower()]
