"""Sends 100 messages from five people to a real `golemcore serve`, and kills it 20 times with SIGKILL.

Run with `python benchmarks/kills.py [seed ...]`. It fails if a message is lost, or more than two are answered twice.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from crashes.served import run_through_kills

MESSAGES, KILLS, MOST_DOUBLED = 100, 20, 2


def passes(seed: int) -> bool:
    with tempfile.TemporaryDirectory() as home:
        tally = asyncio.run(run_through_kills(Path(home), seed, MESSAGES, KILLS))
    print(
        f"seed {seed}: {MESSAGES} messages, {KILLS} kills ({tally.busy_kills} cut work off), "
        f"{tally.lost} lost, {tally.set_aside} set aside, {tally.doubled} answered twice, "
        f"{tally.stray_previews} stray previews",
        flush=True,
    )
    return not tally.lost and tally.doubled <= MOST_DOUBLED


if __name__ == "__main__":
    verdicts = [passes(int(seed)) for seed in sys.argv[1:] or ["1"]]
    sys.exit(not all(verdicts))
