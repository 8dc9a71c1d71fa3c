"""Confinement without namespaces: Landlock decides on files and signals, and seccomp on the rest."""

import os
import socket
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import py_landlock
from py_landlock import ABIVersion, AccessFs, PathBeneathAttr, RulesetAttr, RulesetFd
from py_landlock.abi import get_supported_fs, get_supported_scope

from golemcore.adapters.outbound.sandbox.linux import kernel, policy, seccomp
from golemcore.adapters.outbound.sandbox.linux.broker import Broker
from golemcore.adapters.outbound.sandbox.plan import Plan
from golemcore.adapters.outbound.sandbox.view import Access, View
from golemcore.domain.errors import GolemError

READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
WRITE = ~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV)
RIGHTS = {Access.NONE: AccessFs(0), Access.READ: READ, Access.WRITE: WRITE}
FILE_RIGHTS = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.EXECUTE

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
MACHINE_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/filesystems")
LOADERS = ("lib*/ld-linux*.so.*", "lib/ld-musl-*.so.*")


def version() -> ABIVersion:
    try:
        return py_landlock.get_abi_version()
    except py_landlock.LandlockError as error:
        raise GolemError(str(error)) from error


class Landlock:
    descriptors = ()
    own_processes = 0

    def __init__(self, plan: Plan, cleanup: ExitStack) -> None:
        abi = version()
        scratch = tempfile.TemporaryDirectory(prefix="golemcore-job-", ignore_cleanup_errors=True)
        self.scratch = Path(cleanup.enter_context(scratch)).resolve()
        self.command = plan.command
        self.environment = {**plan.environment, "TMPDIR": str(self.scratch)}
        self._view = View({**plan.view.places, self.scratch: Access.WRITE}, plan.view.links)
        # The kernel executes the loader on behalf of every dynamic program.
        self._loaders = {path.resolve() for it in LOADERS for path in Path("/").glob(it)} if plan.executables else set()
        self._ruleset = _ruleset(abi, self._view, [*plan.executables, *self._loaders])
        rules = [*policy.common(plan.network), *policy.beside_landlock(abi, listed_programs=bool(plan.executables))]
        self._filter = seccomp.compile_filter(rules)
        self._inbox, self._outbox = socket.socketpair()

    def enter(self) -> None:
        kernel.drop_privileges()
        py_landlock.restrict_self(self._ruleset, None)
        socket.send_fds(self._outbox, [b"."], [seccomp.install(self._filter)])

    def broker(self) -> Broker:
        self._outbox.close()
        (listener,) = socket.recv_fds(self._inbox, 1, 1)[1]
        return Broker(listener, self._view, self._loaders)


def _ruleset(abi: ABIVersion, view: View, executables: list[Path]) -> RulesetFd:
    known = get_supported_fs(abi)
    ruleset = py_landlock.create_ruleset(RulesetAttr(handled_access_fs=known, scoped=get_supported_scope(abi)))
    withheld = AccessFs.EXECUTE if executables else AccessFs(0)
    for place, access in view.places.items():
        for path, rights in _grants(view, place, access):
            _allow(ruleset, path, rights & known & ~withheld)
    for path in executables:
        _allow(ruleset, path, AccessFs.EXECUTE)
    for device in DEVICES:
        _allow(ruleset, Path(device), AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    for facts in MACHINE_FACTS:
        _allow(ruleset, Path(facts), AccessFs.READ_FILE)
    return ruleset


def _grants(view: View, path: Path, access: Access) -> Iterator[tuple[Path, AccessFs]]:
    """Landlock can only add rights, so a folder that holds a narrower place is granted entry by entry, around it."""
    narrower = list(view.narrower(path, access))
    if not narrower:
        yield path, RIGHTS[access]
        return
    yield path, RIGHTS[min(view.places[place] for place in narrower)]
    if not any(place.is_dir() and not view.places[place] for place in narrower):
        yield path, AccessFs.READ_DIR  # Listing reaches all the way down, but shows no file's content.
    with suppress(PermissionError):
        for entry in path.iterdir():
            if entry not in view.places:
                yield from _grants(view, entry, access)


def _allow(ruleset: RulesetFd, path: Path, rights: AccessFs) -> None:
    try:
        # A link is not followed: a job may have made it, and its target has rules of its own.
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, PermissionError):
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= FILE_RIGHTS
    if rights:
        py_landlock.add_rule(ruleset, PathBeneathAttr(allowed_access=rights, parent_fd=descriptor))
    os.close(descriptor)
