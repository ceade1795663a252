"""What mounting needs of the user's computer."""

import subprocess
import sys
from pathlib import Path


def npm_settings(installation):
    """A scratch home folder has no .npmrc and no cache."""
    return {
        "npm_config_registry": subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip(),
        "npm_config_cache": str(Path.home() / ".cache" / "skillsyncd-tests" / "npm"),
        "NODE_EXTRA_CA_CERTS": installation.env.get("SSL_CERT_FILE", ""),
    }


def browser(folder):
    """A program that opens an address and follows its redirects."""
    path = folder / "browser"
    path.write_text(f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n")
    path.chmod(0o755)
    return str(path)
