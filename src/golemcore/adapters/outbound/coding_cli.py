"""Runs Claude Code, or a CLI that speaks like it, headless, and reads its stream of JSON lines."""

import asyncio
import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from golemcore.adapters.outbound.sandbox.output import DRAIN_SECONDS
from golemcore.adapters.outbound.sandbox.unconfined import Watcher
from golemcore.adapters.processes import happens, kill_group
from golemcore.domain.errors import ToolError
from golemcore.domain.ports.coding import CodingResult, Effort
from golemcore.domain.windows import shorten
from golemcore.settings import Subagents

MODELS: Mapping[Effort, str] = {"low": "haiku", "medium": "sonnet", "high": "opus"}
FLAGS = (
    *("--print", "--output-format", "stream-json", "--verbose"),
    *("--permission-mode", "acceptEdits"),
    # Our model can write the folder's own settings, whose hooks and servers would run with no question asked.
    *("--setting-sources", "user", "--strict-mcp-config"),
)
PASSED_ON = frozenset(
    {"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_CONFIG_HOME"}
    | {"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"}
    | {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"}
    | {"CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_GIT_BASH_PATH"}
)
LONGEST_LINE = 4_000_000
LONGEST_ANSWER = 8000
LONGEST_COMPLAINT = 2000
STDIN, STDOUT = 0, 1


class CodingCli:
    def __init__(self, settings: Subagents, variables: Mapping[str, str]) -> None:
        self._settings = settings
        self._variables = variables

    def command(self) -> list[str]:
        try:
            program, *arguments = _words(self._settings.code_agent or "")
        except ValueError:
            raise ToolError("CODE_AGENT_COMMAND is not a command; check its quotes. Tell the person.") from None
        if not (found := shutil.which(str(Path(program).expanduser()), path=self._environment().get("PATH"))):
            raise ToolError(f"CODE_AGENT_COMMAND names `{program}`, which is not installed. Tell the person.")
        # A relative path would be looked up in the job's folder.
        return [str(Path(found).absolute()), *arguments]

    async def run(self, job: str, folder: Path, effort: Effort, on_progress: Callable[[str], None]) -> CodingResult:
        stream, seconds = _Stream(on_progress), self._settings.code_agent_timeout
        starting = asyncio.create_task(self._start(folder, effort, stream))
        try:
            # Cancelled halfway, asyncio would kill the program and leave its children.
            stdin = cast(asyncio.WriteTransport, (await asyncio.shield(starting)).get_pipe_transport(STDIN))
            # Here the job cannot be taken for an option, nor after these words for a slash command.
            stdin.write(f"Your job:\n{job}".encode(errors="replace"))
            stdin.close()
            in_time = await happens(stream.exited, seconds)
        finally:
            process = await starting
            await kill_group(process.get_pid())
            await happens(stream.drained, DRAIN_SECONDS)
            process.close()
        if result := stream.result():
            return result
        cause = f"ended with code {process.get_returncode()} and no result"
        cause = cause if in_time else f"was killed after {seconds:g} s"
        lines = (f"Error: the coding agent {cause}. It may have changed files.", stream.said, stream.output.text())
        return CodingResult("\n".join(filter(None, lines)), failed=True)

    async def _start(self, folder: Path, effort: Effort, stream: "_Stream") -> asyncio.SubprocessTransport:
        command = [*self.command(), *FLAGS, "--model", MODELS[effort]]
        try:
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: stream, *command, cwd=folder, env=self._environment(), start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"The coding agent could not start: {error}. Tell the person.") from error
        return process

    def _environment(self) -> dict[str, str]:
        return {name: value for name, value in {**os.environ, **self._variables}.items() if name.upper() in PASSED_ON}


class _Stream(Watcher):
    """Keeps the latest words and the result. Whatever is not JSON goes to `output`, with standard error."""

    def __init__(self, on_progress: Callable[[str], None]) -> None:
        super().__init__(LONGEST_COMPLAINT)
        self.said = ""
        self._on_progress = on_progress
        self._line = bytearray()
        self._ending: dict[str, Any] | None = None

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd != STDOUT:
            self.output.add(data)
            return
        for piece in data.splitlines(keepends=True):
            self._line += piece[: LONGEST_LINE - len(self._line)]
            if piece.endswith(b"\n"):
                self._end_line()

    def result(self) -> CodingResult | None:
        self._end_line()
        if not (ending := self._ending):
            return None
        failed = bool(ending.get("is_error")) or ending.get("subtype") != "success"
        lines = [str(ending.get("result") or self.said)]
        if failed:
            reasons = "; ".join(map(str, _items(ending.get("errors")))) or ending.get("subtype")
            lines.insert(0, f"Error: the coding agent failed{'' if reasons == 'success' else f' ({reasons})'}.")
        denials = (denial for denial in _items(ending.get("permission_denials")) if isinstance(denial, dict))
        if denied := sorted({str(denial.get("tool_name")) for denial in denials}):
            lines.append(f"It was not permitted to use: {', '.join(denied)}.")
        if isinstance(cost := ending.get("total_cost_usd"), float):
            lines.append(f"It reports a cost of ${cost:.2f}.")
        return CodingResult(shorten("\n".join(filter(None, lines)), LONGEST_ANSWER), failed)

    def _end_line(self) -> None:
        line, self._line = bytes(self._line), bytearray()
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self.output.add(line)
            return
        match message:
            case {"type": "result"}:
                self._ending = message
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                for block in blocks:
                    self._show(block)

    def _show(self, block: object) -> None:
        match block:
            case {"type": "text", "text": str(text)}:
                self.said = shorten(text, LONGEST_COMPLAINT)
                self._on_progress(self.said)
            case {"type": "tool_use", "name": str(name), "input": dict(arguments)}:
                target = next((value for value in arguments.values() if isinstance(value, str)), "")
                self._on_progress(shorten(f"{name} {target}", LONGEST_COMPLAINT))


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _words(command: str) -> list[str]:
    if sys.platform == "win32":
        # There a backslash is part of a path.
        return [word.strip("\"'") for word in shlex.split(command, posix=False)]
    return shlex.split(command)
