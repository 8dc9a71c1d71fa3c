"""The official client conformance suite. Its other scenarios test OAuth and elicitation, which we do not offer."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from mcp_kit import HERE


@pytest.fixture(scope="module")
def node():
    node = shutil.which(os.environ.get("CONFORMANCE_NODE", "node"))
    if not node or int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) < 22:
        pytest.skip("The conformance suite needs Node.js 22, on PATH or in CONFORMANCE_NODE")
    return node


@pytest.mark.parametrize("scenario", ["initialize", "tools_call", "sse-retry"])
def test_the_client_conforms(node, npm_packages, scenario, tmp_path):
    suite = [node, "--require", HERE / "loopback.cjs", npm_packages / "conformance/dist/index.js"]
    program = shlex.join([sys.executable, str(HERE / "conformance_client.py")])
    run = subprocess.run(
        [*suite, "client", "--command", program, "--scenario", scenario], cwd=tmp_path, capture_output=True, text=True
    )
    report = run.stdout + run.stderr
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", report), report
    assert run.returncode == 0, report
