"""What a tool returned, as text for the model and files to keep."""

import base64
import json

from mcp.types import (
    AudioContent,
    BlobResourceContents,
    CallToolResult,
    EmbeddedResource,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from golemcore.domain.ports.mcp import McpResult

MOST_FILES = 20


def result_of(result: CallToolResult) -> McpResult:
    lines: list[str] = []
    files: list[tuple[str, bytes]] = []

    def attach(kind: str | None, encoded: str) -> None:
        try:
            files.append((kind or "application/octet-stream", base64.b64decode(encoded)))
        except ValueError:
            lines.append("[A damaged file was left out]")

    for block in result.content:
        match block:
            case TextContent():
                lines.append(block.text)
            case ImageContent() | AudioContent():
                attach(block.mime_type, block.data)
            case EmbeddedResource(resource=TextResourceContents() as resource):
                lines.append(f"[Resource {resource.uri}]\n{resource.text}")
            case EmbeddedResource(resource=BlobResourceContents() as blob):
                lines.append(f"[Resource {blob.uri}]")
                attach(blob.mime_type, blob.blob)
            case ResourceLink():
                lines.append(f"[Link to {block.name}: {block.uri} ] {block.description or ''}".rstrip())
    if len(files) > MOST_FILES:
        lines.append(f"[{len(files) - MOST_FILES} more files were left out]")
    if result.structured_content is not None and not _is_told(result.structured_content, lines, bool(files)):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    # JSON can hold half a surrogate pair, which cannot be stored.
    return McpResult("\n".join(lines).encode(errors="replace").decode(), result.is_error, tuple(files[:MOST_FILES]))


def _is_told(structured: object, lines: list[str], has_files: bool) -> bool:
    """Most servers repeat it, as JSON or bare in a wrapper. Beside files, it tends to be their base64 again."""
    wrapped = list(structured.values()) if isinstance(structured, dict) else None
    return has_files or wrapped == lines or any(_parsed(line) == structured for line in lines)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
