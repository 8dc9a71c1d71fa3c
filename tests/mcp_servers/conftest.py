import json
import shutil
import subprocess

import pytest
from filelock import FileLock
from mcp_kit import HERE, Scripted

from golemcore.adapters.outbound.mcp.connections import McpConnections


class Stopwatch:
    seconds = 0.0

    def __call__(self):
        return self.seconds


@pytest.fixture
def stopwatch():
    return Stopwatch()


@pytest.fixture
async def client(stopwatch):
    client = McpConnections(stopwatch)
    yield client
    await client.close()


@pytest.fixture
def scripted(tmp_path):
    return lambda name="demo", **options: Scripted(tmp_path, name, options)


@pytest.fixture(scope="session")
def npm_packages():
    """The folder of the packages that package.json pins, installed if they are not there yet."""
    if not (npm := shutil.which("npm")):
        pytest.skip("The reference servers need Node.js and npm")
    modules = HERE / "node_modules"
    modules.mkdir(exist_ok=True)
    pinned = json.loads((HERE / "package.json").read_text())["devDependencies"]
    with FileLock(modules / ".installing"):
        manifests = {name: modules / name / "package.json" for name in pinned}
        found = {name: json.loads(path.read_text())["version"] for name, path in manifests.items() if path.exists()}
        if found != pinned:
            flags = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--include=dev"]
            subprocess.run([npm, "install", *flags], cwd=HERE, check=True)
    return modules / "@modelcontextprotocol"
