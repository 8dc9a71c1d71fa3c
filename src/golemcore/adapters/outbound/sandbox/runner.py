"""The sandbox port's adapter: finds what can confine a job on this machine, and runs jobs with it."""

import asyncio
import logging
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from golemcore.adapters.outbound.sandbox.launcher import Launcher
from golemcore.adapters.outbound.sandbox.plan import MB, Limits, Mechanism, Plan
from golemcore.adapters.outbound.sandbox.unconfined import run_unconfined
from golemcore.domain.errors import GolemError
from golemcore.domain.ports.sandbox import Job, JobResult

log = logging.getLogger(__name__)

MECHANISMS: tuple[Mechanism, ...] = ("bubblewrap", "landlock")


class ProcessSandbox:
    def __init__(
        self,
        preferred: Literal["auto", "bubblewrap", "landlock"] = "auto",
        hidden: Sequence[Path] = (),
        memory_mb: int = 2048,
        processes: int = 256,
        file_mb: int = 1024,
        output_bytes: int = 1_000_000,
    ) -> None:
        self._preferred = preferred
        self._hidden = tuple(hidden)
        self._limits = Limits(memory_mb * MB, processes, file_mb * MB, output_bytes)
        self._launcher = Launcher()
        self._faults: dict[Mechanism, str | None] = {}
        self._probing = asyncio.Lock()

    async def mechanism(self) -> Mechanism | None:
        if self._preferred != "auto":
            if fault := await self._fault(self._preferred):
                raise GolemError(f"SHELL_SANDBOX is {self._preferred}, which does not work here ({fault}). Try auto.")
            return self._preferred
        for mechanism in MECHANISMS:
            if not await self._fault(mechanism):
                return mechanism
        return None

    async def run(self, job: Job) -> JobResult:
        mechanism = await self.mechanism()
        if job.programs:
            # Mounts cannot tell executing a file from reading it, so only Landlock can hold a job to a list.
            mechanism = "landlock"
            if fault := await self._fault(mechanism):
                raise GolemError(f"A list of allowed programs needs Landlock, which does not work here ({fault}).")
        plan = Plan.of(job, self._hidden, self._limits)
        return await self._launcher.run(mechanism, plan) if mechanism else await run_unconfined(plan)

    async def _fault(self, mechanism: Mechanism) -> str | None:
        """Why the mechanism does not work here, or None when it does."""
        async with self._probing:
            if mechanism not in self._faults:
                self._faults[mechanism] = fault = await self._probe(mechanism)
                log.info("Sandbox %s: %s", mechanism, fault or "works")
            return self._faults[mechanism]

    async def _probe(self, mechanism: Mechanism) -> str | None:
        """Run a real job, which succeeds only if it is refused a write."""
        if sys.platform != "linux":
            return "it needs Linux"
        with tempfile.TemporaryDirectory(prefix="golemcore-probe-") as folder:
            job = Job("! (: > probe) 2> /dev/null", Path(folder), timeout=30)
            try:
                # Under roomy limits, so that a tight setting cannot pass for a missing sandbox.
                result = await self._launcher.run(mechanism, Plan.of(job, (), Limits()))
            except GolemError as error:
                return str(error)
        return None if result.exit_code == 0 else result.output.strip() or "a trial command was not confined"
