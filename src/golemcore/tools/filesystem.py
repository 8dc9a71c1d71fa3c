"""Files in the person's own folder."""

from collections.abc import Mapping
from typing import Any, Literal

from golemcore.domain.errors import ToolError
from golemcore.domain.tools import Invocation
from golemcore.security.folders import Folders

LARGEST_READ = 1_000_000


def only_reads(arguments: Mapping[str, Any]) -> bool:
    return arguments.get("operation") in ("read_file", "list_directory")


def filesystem(
    invocation: Invocation,
    operation: Literal["read_file", "write_file", "append_file", "list_directory", "create_directory"],
    path: str = ".",
    content: str = "",
    *,
    folders: Folders,
) -> str:
    """Read, write and list files in your folder."""
    target = folders.resolve(invocation.turn, path)
    try:
        if operation == "read_file":
            with target.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(LARGEST_READ)
        if operation == "list_directory":
            return "\n".join(sorted(child.name + "/" * child.is_dir() for child in target.iterdir())) or "(empty)"
        (target if operation == "create_directory" else target.parent).mkdir(parents=True, exist_ok=True)
        if operation != "create_directory":
            with target.open("a" if operation == "append_file" else "w", encoding="utf-8", newline="") as file:
                file.write(content)
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror}.") from None
    return "Done."
