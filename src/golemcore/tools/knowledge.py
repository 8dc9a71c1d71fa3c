"""The person's documents: adding, listing, removing and searching them."""

import asyncio
from collections.abc import Mapping
from typing import Any, Literal

from golemcore.domain.errors import GolemError, StorageError, ToolError
from golemcore.domain.memory_briefing import in_view
from golemcore.domain.ports.documents import LARGEST_DOCUMENT, Documents
from golemcore.domain.ports.files import Files
from golemcore.domain.tools import Invocation, Output
from golemcore.security.folders import Folders
from golemcore.security.policy import Asks, Need, Policy
from golemcore.security.provenance import OutsideFiles

BUDGET = 6000


def only_reads(arguments: Mapping[str, Any]) -> bool:
    return arguments.get("operation") in ("list", "search")


async def knowledge(
    invocation: Invocation,
    operation: Literal["add", "list", "remove", "search"],
    path: str = "",
    name: str = "",
    query: str = "",
    *,
    base: Documents,
    folders: Folders,
    files: Files,
    outside_files: OutsideFiles,
    policy: Policy,
) -> Output:
    """The person's knowledge base of documents. `add` the text, Markdown, HTML or PDF file at `path`; `list` the
    documents; `remove` one by `name`; `search` them with a `query`, and name the source of what you use."""
    try:
        match operation:
            case "add":
                return await _add(invocation, _given(path, "path"), base, folders, files, outside_files, policy)
            case "list":
                documents = await base.documents(invocation.turn.conversation.owner)
                text = "\n".join(map(str, documents)) or "There are no documents."
                return Output(text, outside=any(document.outside for document in documents))
            case "remove":
                return await _remove(invocation, _given(name or path, "name"), base, policy)
            case "search":
                turn = invocation.turn
                found = await base.look_up(turn.conversation.owner, _given(query, "query"), BUDGET, in_view(turn))
                text = "\n".join(f"[{excerpt.source}] {excerpt.text}" for excerpt in found) or "Nothing was found."
                return Output(text, outside=any(excerpt.outside for excerpt in found))
    except (ToolError, StorageError):
        raise
    except GolemError as error:
        raise ToolError(str(error)) from None


async def _add(
    invocation: Invocation,
    path: str,
    base: Documents,
    folders: Folders,
    files: Files,
    outside_files: OutsideFiles,
    policy: Policy,
) -> Output:
    turn, owner = invocation.turn, invocation.turn.conversation.owner
    real = await asyncio.to_thread(lambda: folders.reach(turn).locate(path))
    if await files.size(real) > LARGEST_DOCUMENT:
        raise ToolError(f"Only files up to {LARGEST_DOCUMENT // 10**6} MB can be added. Split it.")
    if old := await base.document(owner, real.name):
        await policy.require(invocation, old.name, Need("replace this document in your knowledge", Asks.WHEN_STRICT))
    copy = await files.copy_out(real, LARGEST_DOCUMENT)
    try:
        # A file is marked before it is written, so asking after the copy cannot miss a mark.
        outside = turn.transcript.tainted or await outside_files.among([real])
        await base.add(owner, real.name, copy, outside=outside)
    finally:
        await asyncio.to_thread(copy.unlink)
    base.catch_up(owner)
    caveat = " It counts as outside content, so only a search will bring it up." * outside
    return Output(f"{'Replaced' if old else 'Added'} {path}. It can be searched once it is indexed.{caveat}")


async def _remove(invocation: Invocation, name: str, base: Documents, policy: Policy) -> Output:
    owner = invocation.turn.conversation.owner
    if not (document := await base.document(owner, name)):
        raise ToolError(f"There is no document named {name!r}. List them to see their names.")
    await policy.require(invocation, document.name, Need("remove this document from your knowledge", Asks.WHEN_STRICT))
    await base.remove(owner, name)
    return Output(f"Removed {name}. The file that it came from stays.")


def _given(value: str, parameter: str) -> str:
    if not value.strip():
        raise ToolError(f"This operation needs a `{parameter}`.")
    return value
