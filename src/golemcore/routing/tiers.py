"""Tells code work from other tool calls."""

import re

from golemcore.domain.model.entries import ToolCall

_SOURCE_FILE = re.compile(
    r"(?:\.(?:py|ipynb|[cm]?js|jsx|tsx?|java|kts?|scala|go|rs|rb|php|swift|cs|c|h|cc|cpp|hpp|sh|sql|lua|dart|vue|svelte)"
    r"|(?:^|[/\s])(?:Makefile|Dockerfile|CMakeLists\.txt|package\.json|pyproject\.toml|Cargo\.toml|pom\.xml))(?![\w./-])"
)
_BUILD_TOOL = re.compile(
    r"(?:^|[;&|(\n])\s*(?:pytest|mypy|ruff|npm|npx|pnpm|yarn|tsc|cargo|rustc|go (?:build|test|run|vet)|javac|mvn|gradle"
    r"|gcc|g\+\+|clang|make|cmake|dotnet)(?![\w.-])"
)
_WEB_ADDRESS = re.compile(r"\w{2,8}://\S+")


def is_code_work(call: ToolCall) -> bool:
    if call.name == "filesystem":
        return bool(_SOURCE_FILE.search(str(call.arguments.get("path", ""))))
    command = _WEB_ADDRESS.sub("", str(call.arguments.get("command", ""))) if call.name == "shell" else ""
    return bool(_BUILD_TOOL.search(command) or _SOURCE_FILE.search(command))
