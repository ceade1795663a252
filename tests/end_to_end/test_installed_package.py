"""Installed as users install it, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.real_parts
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_official_clients_work_with_the_installed_package(tmp_path, source):
    def uv(*arguments):
        folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
        subprocess.run([find_uv_bin(), *arguments], cwd=tmp_path, env={**os.environ, **folders}, check=True)

    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    uv("tool", "install", "--python", sys.executable, package)
    env = {**os.environ, "SKILLSYNCD_UNDER_TEST": str(tmp_path / "bin" / "skillsyncd")}
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-m",
        "",
        "--basetemp",
        tmp_path / "tests",
        "tests/end_to_end/test_official_clients.py",
    ]
    done = subprocess.run(tests, cwd=CHECKOUT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
