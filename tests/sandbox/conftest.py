import sys
from pathlib import Path

import pytest
from sandbox_kit import Shell

from golemcore.adapters.outbound.sandbox import launcher
from golemcore.adapters.outbound.sandbox.runner import ProcessSandbox
from golemcore.domain.errors import GolemError

collect_ignore_glob = [] if sys.platform == "linux" else ["test_[!u]*.py"]

# Linux 5.13's Landlock knows neither truncation nor signals, so the filter and the broker must stand in.
OLDEST_LANDLOCK = """
from golemcore.adapters.outbound.sandbox.linux import __main__ as launcher, landlock
landlock.version()
landlock.version = lambda: 1
launcher.main()
"""


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    path = tmp_path / "people" / "ann"
    path.mkdir(parents=True)
    return path


@pytest.fixture(scope="session")
def launchers():
    """One for each mechanism, as starting one for each test would take most of the time."""
    return {}


@pytest.fixture(params=["bubblewrap", "landlock", "oldest-landlock"])
async def sh(request, folder, launchers, tmp_path, monkeypatch) -> Shell:
    if request.param == "oldest-landlock":
        (tmp_path / "oldest_landlock.py").write_text(OLDEST_LANDLOCK)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(launcher, "PROGRAM", "oldest_landlock")
    shared = launchers.setdefault(request.param, launcher.Launcher())
    monkeypatch.setattr("golemcore.adapters.outbound.sandbox.runner.Launcher", lambda: shared)
    mechanism = request.param.removeprefix("oldest-")
    sandbox = ProcessSandbox(mechanism)
    try:
        await sandbox.mechanism()
    except GolemError as error:
        pytest.skip(str(error))
    return Shell(mechanism, sandbox, folder)
