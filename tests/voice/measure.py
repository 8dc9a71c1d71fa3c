"""Prints the speed and memory of the local pair: `python tests/voice/measure.py CACHE`, on Linux."""

import asyncio
import resource
import sys
import time
from pathlib import Path

from golemcore.adapters.outbound.voice.engines import PIPER_VOICE
from golemcore.adapters.outbound.voice.local.audio import decode
from golemcore.adapters.outbound.voice.local.launcher import LocalSpeech

SHORT = "Remind me to call the dentist on Thursday morning, and add oranges to the shopping list."
LONG = (
    "The train leaves the central station at nine and reaches the coast shortly before noon. "
    "From there a bus runs along the cliffs to the village, where the hotel stands opposite the harbour. "
    "Breakfast is served until ten, and the owner lends bicycles to guests who ask the evening before. "
    "If the weather turns, the museum has a fine collection of maps, and the library stays open late. "
    "The ferry to the island sails twice a day, but it is often cancelled when the wind comes from the west. "
    "Bring a warm coat, good shoes and some cash, because the smaller shops do not take cards."
)


async def timed(label, job):
    await job()  # The first run may have to fetch the model.
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    result = await job()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label}: {time.perf_counter() - start:.1f} s, {busy:.1f} s of CPU, peak so far {after.ru_maxrss >> 10} MB")
    return result


async def main(cache):
    speech = LocalSpeech(cache, {})
    notes = [await timed("Piper", lambda text=text: speech.speak(PIPER_VOICE, text)) for text in (SHORT, LONG)]
    for size in ("tiny", "base", "small"):
        for note in notes:
            label = f"Whisper {size}, {len(decode(note, 8000)) / 8000:.0f} s of speech"
            print(await timed(label, lambda size=size, note=note: speech.transcribe(size, note)))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
