"""The vendors' own CLIs read what `connect` wrote. They run in a scratch home, with no network and no account."""

import json
import os
import subprocess

import pytest

from tests.support.parts.npm import npm_package

pytestmark = [pytest.mark.real_parts, pytest.mark.timeout(600)]

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.4",
    "gemini": "@google/gemini-cli@0.72.0",
}
QUIET = {"DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
CODEX_SETTINGS = "# mine\ncheck_for_update_on_startup = false\n\n[analytics]\nenabled = false\n"
GEMINI_SETTINGS = """{
  // mine
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "security": {"folderTrust": {"enabled": false}}
}
"""


def mcp_list(installation, program, *options):
    installed = npm_package(PACKAGES[program]) / "node_modules/.bin" / program
    command = ["unshare", "--map-current-user", "--net", installed, "mcp", "list", *options]
    env = {"PATH": os.environ["PATH"], "HOME": str(installation.user_home), **QUIET}
    done = subprocess.run(command, env=env, cwd=installation.user_home, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout if options else done.stdout + done.stderr


@pytest.mark.parametrize(
    ("client", "program", "file", "settings"),
    [("claude-code", "claude", ".claude.json", "{}"), ("gemini", "gemini", ".gemini/settings.json", GEMINI_SETTINGS)],
    ids=["claude", "gemini"],
)
def test_the_client_launches_the_entry_and_connects(installation, client, program, file, settings):
    (installation.user_home / file).parent.mkdir(exist_ok=True)
    (installation.user_home / file).write_text(settings)
    installation.cli("start")
    assert installation.cli("connect", client).returncode == 0
    [line] = [line for line in mcp_list(installation, program).splitlines() if "skillsyncd:" in line]
    assert line.endswith(" Connected")
    assert installation.cli("disconnect", client).returncode == 0
    assert "skillsyncd:" not in mcp_list(installation, program)


def test_codex_reads_the_entry(installation):
    (installation.user_home / ".codex").mkdir()
    (installation.user_home / ".codex/config.toml").write_text(CODEX_SETTINGS)
    assert installation.cli("connect", "codex").returncode == 0
    [server] = json.loads(mcp_list(installation, "codex", "--json"))
    assert (server["name"], server["enabled"], server["transport"]["args"]) == ("skillsyncd", True, ["mcp"])
    assert server["transport"]["env"] == {"SKILLSYNCD_HOME": str(installation.home)}
    assert installation.cli("disconnect", "codex").returncode == 0
    assert json.loads(mcp_list(installation, "codex", "--json")) == []
