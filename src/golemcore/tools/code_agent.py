"""Hands a coding job to a coding CLI. That runs outside our sandbox, so it is the owner's alone, and always asks."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from golemcore.domain.errors import ToolError
from golemcore.domain.events import Events
from golemcore.domain.model.events import ToolRunning
from golemcore.domain.model.people import OWNER
from golemcore.domain.ports.coding import Coder, Effort
from golemcore.domain.tools import Invocation, Output
from golemcore.security.folders import Folders, Reach
from golemcore.security.policy import Asks, Need, Policy
from golemcore.security.provenance import OutsideFiles

UNCONFINED = Need("hand this job to the coding agent, which runs outside the sandbox with your rights", Asks.EVERY_TIME)


async def code_agent(
    invocation: Invocation,
    job: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8000)],
    folder: Annotated[str, Field(description="In your folder or a writable mount")] = ".",
    effort: Annotated[Effort, Field(description="Chooses its model")] = "medium",
    *,
    cli: Coder,
    folders: Folders,
    outside_files: OutsideFiles,
    policy: Policy,
    events: Events,
) -> Output:
    """Hand a large coding job to the installed coding agent, which edits the files in a folder and reports back.
    It sees nothing of this conversation, so describe the job in full. The owner must approve each job."""
    turn = invocation.turn
    if turn.brief or not turn.sender.is_owner or turn.conversation.owner != OWNER:
        raise ToolError("Only the owner can use the coding agent, in their own chat. Use your other tools.")
    program, *_ = cli.command()
    reach = folders.reach(turn)
    place = await asyncio.to_thread(_writable_folder, reach, folder)
    await policy.require(invocation, f"Program: {program}\nFolder: {place}\nEffort: {effort}\n\n{job}", UNCONFINED)
    if await asyncio.to_thread(_writable_folder, reach, folder) != place:
        raise ToolError("That path led somewhere else by the time it was approved, so nothing ran.")
    began = time.time()
    try:
        result = await cli.run(job, place, effort, lambda step: events.publish(turn, ToolRunning("code_agent", step)))
    finally:
        # We cannot see what it read, so all that it wrote counts as outside content.
        await outside_files.mark_changed(turn, [place], began)
    return Output(result.text, outside=True, failed=result.failed)


def _writable_folder(reach: Reach, folder: str) -> Path:
    place = reach.locate(folder)
    if not (area := reach.area(place)).writable:
        raise ToolError(f"The mount `{area.mount}` is read-only. Name a folder that may be changed.")
    if not place.is_dir():
        raise ToolError(f"There is no folder {folder!r}. Make it first, or name another.")
    return place
