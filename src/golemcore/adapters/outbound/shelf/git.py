"""Reading one commit of a repository. Nothing is checked out, so no hook, filter or submodule has a chance to run."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from golemcore.adapters.outbound.shelf.files import LARGEST_SOURCE, MB, Listing, Member, check_count, size_of
from golemcore.domain.errors import GolemError, RefusalError
from golemcore.security.unicode import spelt_out

SECONDS = 120.0
_SAFE_OPTIONS = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1")
_SAFE_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# The owner's ways of signing in stay. The other GIT_ variables could point at another repository.
_INHERITED = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG_", "GIT_EXEC_PATH")


@contextmanager
def fetched(url: str, ref: str, within: str, scratch: Path) -> Iterator[tuple[str, Listing]]:
    """The commit, and its files under the folder `within`, which can be read until the block ends."""
    git = _Git(scratch)
    git.run("init", "--quiet", "--bare", "--template=")
    git.run("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", url, ref)
    commit = git.run("rev-parse", "FETCH_HEAD^{commit}").decode().strip()
    tree = git.run("ls-tree", "-r", "-l", "-z", commit, "--", within or ".")
    check_count(tree.count(0))
    with git.start("cat-file", "--batch", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as objects:
        listing = {}
        for row in tree.decode(errors="surrogateescape").split("\0")[:-1]:
            facts, _, path = row.partition("\t")
            mode, kind, name, size = facts.split()
            if kind == "blob":
                listing[path] = Member(int(size), int(mode, 8), partial(_blob, objects, name))
        yield commit, listing


def _blob(objects: "subprocess.Popen[bytes]", name: str) -> bytes:
    assert objects.stdin and objects.stdout
    objects.stdin.write(f"{name}\n".encode())
    objects.stdin.flush()
    size = int(objects.stdout.readline().split()[2])
    return objects.stdout.read(size + 1)[:-1]


class _Git:
    def __init__(self, scratch: Path) -> None:
        if not (program := shutil.which("git")):
            raise GolemError("git is not installed; install it, or install the skill from a folder or an archive.")
        options = [part for option in _SAFE_OPTIONS for part in ("-c", option)]
        self._command = [program, f"--git-dir={scratch / 'repository'}", *options]
        self._scratch = scratch
        self._deadline = time.monotonic() + SECONDS

    def start(self, *arguments: str, stdin: int, stdout: int, stderr: int | None = None) -> "subprocess.Popen[bytes]":
        """In a session of its own, where ssh finds no terminal to ask for a password on."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_INHERITED)}
        return subprocess.Popen(
            [*self._command, *arguments],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=self._scratch,
            env=inherited | _SAFE_ENVIRONMENT,
            start_new_session=True,
        )

    def run(self, *arguments: str) -> bytes:
        # Output goes to files, so that one limit on the folder bounds it and the download alike.
        output, errors = self._scratch / "output", self._scratch / "errors"
        with output.open("wb") as out, errors.open("wb") as err:
            process = self.start(*arguments, stdin=subprocess.DEVNULL, stdout=out.fileno(), stderr=err.fileno())
        try:
            while process.poll() is None:
                self._check_limits()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
        finally:
            _end(process)
        if process.returncode:
            said = " ".join(errors.read_text("utf-8", "replace").strip().partition("\n\n")[0].split())
            raise GolemError(
                f"The repository cannot be fetched ({spelt_out(said[:300])}). "
                "Check the address; a private one needs an SSH key or a credential helper."
            )
        return output.read_bytes()

    def _check_limits(self) -> None:
        if time.monotonic() > self._deadline:
            raise GolemError(f"The repository did not arrive in {SECONDS:g} s; clone it, and install from the folder.")
        if size_of(self._scratch) > LARGEST_SOURCE:
            raise RefusalError(f"The repository is over {LARGEST_SOURCE // MB} MB; clone it, and install from there.")


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
