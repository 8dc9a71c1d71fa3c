"""Sends signed GitHub deliveries to a real `golemcore serve`, and kills it as soon as the last is acknowledged.

Run with `python benchmarks/webhooks.py`. It fails under 200 a second, or unless triage, after a restart, is told of
every event exactly once.
"""

import asyncio
import hmac
import json
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import quantiles
from time import perf_counter

import aiohttp

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from crashes.served import Served, StreamingModel
from support.helpers import until
from support.telegram import Telegram

DELIVERIES, CONNECTIONS, TARGET = 4000, 8, 200
SECRET = "benchmark-secret-0123456789"


class CountingModel(StreamingModel):
    def __init__(self) -> None:
        super().__init__()
        self.batches: list[int] = []

    async def handle(self, request):
        self.batches += map(int, re.findall(r"Events: (\d+)", await request.text()))
        return await super().handle(request)


async def deliver(session: aiohttp.ClientSession, number: int, event: str = "issues") -> int:
    issue = {"number": number, "title": f"Failure {number}", "body": "It stops at the second step. " * 70}
    body = json.dumps({"action": "opened", "issue": issue, "repository": {"full_name": "acme/shop"}}).encode()
    signature = hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Event": event, "X-GitHub-Delivery": str(number)}
    async with session.post("/webhooks/code", data=body, headers=headers) as response:
        return response.status


async def flood(address: str) -> tuple[float, list[float]]:
    """Deliveries a second, and the seconds that each acknowledged one took."""
    numbers, waits = iter(range(DELIVERIES)), []

    async def connection() -> None:
        for number in numbers:
            sent = perf_counter()
            if await deliver(session, number) == 202:
                waits.append(perf_counter() - sent)

    async with aiohttp.ClientSession(address) as session:
        await deliver(session, 0, "ping")
        began = perf_counter()
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
        return len(waits) / (perf_counter() - began), waits


async def passes(home: Path) -> bool:
    async with Telegram() as telegram, CountingModel() as model:
        program = Served(home, telegram, model)
        program.env["WEBHOOKS"] = json.dumps({"code": {"kind": "github", "secret": SECRET, "group_wait": 5}})
        try:
            await program.start()
            address = re.search(r"http://127\.0\.0\.1:\d+", (home / "log").read_text())[0]
            rate, waits = await flood(address)
            await program.kill()
            await program.start()
            with suppress(TimeoutError):
                await until(lambda: sum(model.batches) >= DELIVERIES and telegram.sent, 90)
        finally:
            await program.kill()
    centiles, triaged = quantiles(waits, n=100), sum(model.batches)
    print(
        f"{len(waits)} of {DELIVERIES} stored at {rate:.0f} a second "
        f"(median {centiles[49] * 1000:.0f} ms, p99 {centiles[98] * 1000:.0f} ms); "
        f"after a kill, {triaged} triaged in {len(model.batches)} run(s), {DELIVERIES - triaged} lost"
    )
    return rate >= TARGET and len(waits) == triaged == DELIVERIES


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(passes(Path(folder))))
