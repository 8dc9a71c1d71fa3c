"""Files in the person's own folder and in their mounts."""

import asyncio
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from golemcore.domain.errors import ToolError
from golemcore.domain.messenger import Messenger
from golemcore.domain.ports.files import Files
from golemcore.domain.tools import Invocation, Output
from golemcore.security.folders import Folders
from golemcore.security.policy import Policy
from golemcore.security.provenance import OutsideFiles
from golemcore.tools.file_operations import FileOperations

Operation = Literal[
    "read_file",
    "write_file",
    "edit_file",
    "append_file",
    "list_directory",
    "create_directory",
    "delete",
    "send_file",
    "search",
    "undo",
]
LAST_OFFSET = 10**12


def only_reads(arguments: Mapping[str, Any]) -> bool:
    return arguments.get("operation") in ("read_file", "list_directory", "search")


async def filesystem(
    invocation: Invocation,
    operation: Operation,
    path: str = "",
    content: str | None = None,
    old_text: str = "",
    replace_all: bool = False,
    pattern: str = "",
    offset: Annotated[int, Field(ge=0)] = 0,
    limit: Annotated[int, Field(ge=0)] = 0,
    *,
    folders: Folders,
    files: Files,
    policy: Policy,
    outside_files: OutsideFiles,
    messenger: Messenger,
) -> Output | str:
    """Files in your folder and mounts. `offset` and `limit` count lines. edit_file replaces the exact `old_text` with
    `content`. search takes a name glob `pattern` and/or plain `content`. send_file gives the person a file, with
    `content` as caption. undo reverts a delete, overwrite or edit."""
    if content is None and operation in ("write_file", "edit_file", "append_file"):
        raise ToolError(f"{operation} needs `content`. Give an empty string if you mean no text.")
    reach = await asyncio.to_thread(folders.reach, invocation.turn)
    do = FileOperations(invocation, path or ".", reach, files, policy, outside_files, messenger)
    text, first = content or "", min(offset or 1, LAST_OFFSET)
    match operation:
        case "read_file":
            return await do.read(first, limit or None)
        case "list_directory":
            return await do.list_folder(first, limit or None)
        case "search":
            return await do.search(pattern, text)
        case "write_file":
            return await do.write(text)
        case "edit_file":
            return await do.edit(old_text, text, replace_all)
        case "append_file":
            return await do.append(text)
        case "create_directory":
            return await do.make_folder()
        case "delete":
            return await do.delete()
        case "send_file":
            return await do.send(text)
        case "undo":
            return await do.undo()
