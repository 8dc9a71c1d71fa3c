"""Compares local models: `python tests/local_model/measure.py NAME…`. Prints the figures in docs/local-model.md."""

import asyncio
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx

from golemcore.adapters.outbound.llm.local.server import LocalServer

SYSTEM = (
    "You are Golem, a personal assistant. Be direct, warm and brief. "
    "Answer in the language of the person you are talking to."
)
# Each question, with a pattern that a right answer contains.
QUESTIONS = {
    "What is the capital of Portugal?": "Lisbon",
    "What is the capital of Australia?": "Canberra",
    "Who wrote Pride and Prejudice?": "Austen",
    "What is 17 + 26?": r"\b43\b",
    "How many minutes are in three hours?": r"\b180\b",
    "At what temperature does water boil, in Celsius?": r"\b100\b",
    "Translate 'good morning' into Spanish.": "buenos d[ií]as",
    "Write a Python function that reverses a string.": r"\[::-1\]|reversed\(",
    "Which Linux command lists the files in a folder?": r"\bls\b",
    "Why is the sky blue?": "scatter",
    "Which planet is the largest?": "Jupiter",
    "I had 5 apples and ate 2. How many are left?": r"\b(3|three)\b",
}
TRIES = 3


async def measure(name: str, cache: Path) -> None:
    server = LocalServer(cache)
    starts = []
    for _ in ("first", "cached"):
        await server.close()
        began = time.perf_counter()
        endpoint = await server.endpoint(name)
        starts.append(time.perf_counter() - began)

    right, speeds = 0, []
    headers = {"Authorization": f"Bearer {endpoint.api_key}"}
    async with httpx.AsyncClient(base_url=endpoint.base_url, headers=headers, timeout=None) as client:
        for question, pattern in QUESTIONS.items():
            messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
            for _ in range(TRIES):
                reply = (await client.post("/chat/completions", json={"messages": messages, "max_tokens": 50})).json()
                right += bool(re.search(pattern, reply["choices"][0]["message"]["content"], re.IGNORECASE))
                speeds.append(reply["timings"]["predicted_per_second"])
    await server.close()
    print(
        f"{name}: first start {starts[0]:.1f} s, later {starts[1]:.1f} s, "
        f"{statistics.median(speeds):.0f} tokens a second, {right} of {len(speeds)} right"
    )


if __name__ == "__main__":
    for model in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(measure(model, Path(folder)))
