"""Each script here stops by itself, at a harmless size, even if its cap fails."""

import shlex

import pytest
from sandbox_kit import Sleeper, system_program

from golemcore.adapters.outbound.sandbox.output import BoundedOutput


def python(code: str) -> str:
    return shlex.join([system_program("python3"), "-Sc", code])


async def test_one_process_cannot_take_more_memory(sh):
    result = await sh.having(memory_mb=50)(python("bytearray(10**7); print('small', flush=True); bytearray(10**8)"))
    assert result.output.startswith("small")
    assert "MemoryError" in result.output


async def test_memory_is_capped_for_the_job_as_a_whole(sh):
    hold = python("import time; held = b'x' * 25 * 10**6; time.sleep(10)")
    result = await sh.having(memory_mb=50)(f"{hold} & {hold} & {hold} & wait")
    assert (result.exit_code, result.output) == (137, "\n[Killed: more than 50 MB of memory]\n")


async def test_processes_are_capped(sh):
    sleeper, sh = Sleeper(), sh.having(processes=8)
    assert (await sh("for n in {1..7}; do sleep 0.1 & done; wait")).exit_code == 0
    result = await sh(f"for n in {{1..20}}; do setsid {sleeper} & done; sleep 10")
    assert "[Killed: more than 8 processes" in result.output
    assert sleeper.count() == 0


async def test_file_size_is_capped(sh):
    result = await sh.having(file_mb=1)("head -c 3M /dev/zero > big", write=True)
    assert result.exit_code != 0
    assert (sh.folder / "big").stat().st_size == 2**20


async def test_scratch_is_capped(sh):
    script = 'for n in {1..6}; do head -c 500K /dev/zero > "$TMPDIR/$n" || exit; done; sleep 10'
    result = await sh.having(file_mb=1)(script)
    assert ("No space left" if sh.mechanism == "bubblewrap" else "more than 1 MB in TMPDIR") in result.output


async def test_long_output_keeps_its_start_and_end(sh):
    result = await sh.having(output_bytes=10)("echo head; head -c 5000000 /dev/zero; echo tail")
    assert result.output == "head\n\n[... 5,000,000 bytes left out ...]\ntail\n"


async def test_endless_output_does_not_hold_off_the_timeout(sh):
    result = await sh.having(output_bytes=100)("yes", timeout=0.1)
    assert result.timed_out
    assert len(result.output) < 200


@pytest.mark.parametrize("size", [1, 3, 100])
def test_output_within_the_bound_is_whole_however_it_arrives(size):
    output, data = BoundedOutput(9), "añb€cd".encode()
    for start in range(0, len(data), size):
        output.add(data[start : start + size])
    assert output.text() == "añb€cd"
