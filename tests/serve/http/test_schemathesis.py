import os
import subprocess

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.real_parts
TOOLS = ["add", "basket", "repeat", "picture", "refuse", "note"]


def test_schemathesis_finds_nothing(own, tmp_path):
    own.configure(f"[toolkits.fuzzed]\ntools = {TOOLS}", wait=0)
    client = own.client("--toolkit", "fuzzed")
    # In an environment of its own: it pins another jsonschema-rs.
    command = [find_uv_bin(), "tool", "run", "schemathesis@4.32.5", "run", f"{own.url}/tools", "--checks", "all"]
    options = ["--header", f"Authorization: Bearer {client.token}", "--max-examples", "40", "--seed", "1"]
    env = {**os.environ, "UV_CACHE_DIR": own.installation.env["UV_CACHE_DIR"], "NO_PROXY": "127.0.0.1"}
    done = subprocess.run([*command, *options], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=170)
    assert done.returncode == 0 and "No issues found" in done.stdout, done.stdout + done.stderr

    logged = {(each["tool"], each["status"]) for each in own.installation.json("log", "--limit", "5000")}
    assert {("basket", "ok"), ("basket", "invalid_arguments"), ("note", "approval_pending")} <= logged
    assert '"level": "error"' not in own.installation.daemon_log
