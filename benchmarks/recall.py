"""Times recall over a generated past, and shows the memory that it adds.

Run with `python benchmarks/recall.py [number of messages ...]`.

Queries and planted facts go through the real encoder. To embed the rest would take many minutes, so each generated
message gets the sum of its words' real vectors. The searches run in a new process, as after a restart.
"""

import asyncio
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

import numpy as np

from golemcore.adapters.outbound.embedding.base import unit_rows
from golemcore.adapters.outbound.embedding.onnx import OnnxEncoder
from golemcore.domain.model.entries import Imported
from golemcore.domain.ports.embedding import Vectors
from golemcore.testing import Trial

QUERIES, BUDGET = 200, 3000
PLANTED = {
    "What is my locker code at the gym?": "My locker code at the climbing gym is 4-8-1-5.",
    "what should I get at the café?": "My coffee order is an oat flat white with no sugar.",
}
COMMON = """work today meeting friend project weekend family code house train book music garden doctor school budget
letter holiday film running weather bicycle gym printer invoice birthday flight hotel server password kitchen
concert painting neighbour insurance football library camera mountain river report deadline dinner market"""
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
WORDS = COMMON.split() + ["".join(random.Random(n).choices(SYLLABLES, k=3)) for n in range(1500)]
ZIPF = list(accumulate(1 / (rank + 5) for rank in range(len(WORDS))))


def words(chance: random.Random, fewest: int, most: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=chance.randint(fewest, most)))


class SummedWords:
    def __init__(self, real: OnnxEncoder, vectors: Vectors) -> None:
        self.name, self._real = real.name, real
        # Single words share a direction that sentences lack.
        self._known = dict(zip(WORDS, vectors - 0.8 * vectors.mean(axis=0), strict=True))

    async def encode(self, texts: Sequence[str]) -> Vectors:
        return unit_rows([await self._row(text) for text in texts])

    async def close(self) -> None:
        await self._real.close()

    async def _row(self, text: str) -> object:
        if text in PLANTED.values():
            return (await self._real.encode([text]))[0]
        return np.sum([self._known[word] for word in text.split()], axis=0)


async def build(home: Path, size: int, encoder: SummedWords) -> None:
    chance = random.Random(size)
    texts = [words(chance, 5, 35) for _ in range(size)]
    for fact in PLANTED.values():
        texts[chance.randrange(size)] = fact
    async with Trial(home, encoder=encoder) as bot:
        times = (bot.clock.now() - timedelta(hours=(size - n) // 20 * 6) for n in range(size))
        messages = (Imported(str(n), ("Ann", "Assistant")[n % 2], text) for n, text in enumerate(texts))
        await bot.container.history().take_in("owner", "import:past", zip(times, messages, strict=True))
        await bot.container.recall().ready("owner", lambda done, total: None)


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux, getrusage would report the parent's peak.
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1000
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


async def measure(home: Path) -> None:
    chance, encoder = random.Random(0), OnnxEncoder()
    async with Trial(home, encoder=encoder) as bot:
        recall, size = bot.container.recall(), await bot.container.history().count("owner")
        await encoder.encode(["The model is loaded for routing anyway."])
        before = peak_megabytes()

        async def timed(owner: str) -> tuple[float, float]:
            question = f"What did I say about {chance.choice(('my', 'the'))} {words(chance, 2, 6)}?"
            wall, processor = time.perf_counter(), time.process_time()
            await recall.relevant(owner, question, BUDGET, ())
            return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - processor)

        first, _ = await timed("owner")
        wall, processor = zip(*[await timed("owner") for _ in range(QUERIES)], strict=True)
        newcomer = statistics.median([(await timed(f"test:{n}"))[0] for n in range(25)])
        found = [
            fact in [passage.text for passage in await recall.relevant("owner", question, BUDGET, ())]
            for question, fact in PLANTED.items()
        ]
        disk = sum(path.stat().st_size for path in home.rglob("recall/*")) / 1e6
        print(
            f"{size:,} messages: median {statistics.median(wall):.1f} ms ({statistics.median(processor):.1f} of CPU), "
            f"p95 {statistics.quantiles(wall, n=20)[-1]:.1f} ms, first {first:.0f} ms, no past {newcomer:.1f} ms; "
            f"memory +{peak_megabytes() - before:.0f} MB, disk {disk:.0f} MB; planted {sum(found)} of {len(found)}"
        )


async def main(sizes: Sequence[int]) -> None:
    real = OnnxEncoder()
    encoder = SummedWords(real, await real.encode(WORDS))
    for size in sizes:
        with tempfile.TemporaryDirectory() as home:
            await build(Path(home), size, encoder)
            subprocess.run([sys.executable, __file__, "--measure", home], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        asyncio.run(measure(Path(sys.argv[2])))
    else:
        asyncio.run(main([int(size) for size in sys.argv[1:]] or [10_000, 100_000]))
