"""Talks to each stand-in from a process that has not yet loaded LiteLLM, and prints what that took."""

import asyncio
import gc
import json
import sys
import threading
from pathlib import Path

from golemcore.testing import Trial
from models.fence import FENCE

loaded_on_the_loop = []


class Watcher:
    def find_spec(self, name, path, target=None):
        if threading.current_thread() is threading.main_thread():
            loaded_on_the_loop.append(name)


async def main(home, settings, models):
    report = {}
    async with Trial(home, settings, llm=None) as bot:
        sys.meta_path.insert(0, Watcher())
        for model in models:
            await bot.say(f"/model {model}")
            report[model] = {"answer": (await bot.say("Hello")).text, "litellm": "litellm" in sys.modules}
    return report


if __name__ == "__main__":
    home, settings, models, ports = json.loads(sys.argv[1])
    with FENCE:
        FENCE.ports.update(ports)
        turns = asyncio.run(main(Path(home), settings, models))
        gc.collect()
    print(json.dumps({"turns": turns, "stopped": FENCE.stopped, "on_the_loop": loaded_on_the_loop}, default=str))
