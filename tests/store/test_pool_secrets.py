import json

import pytest

from skillsyncd.testing import keyring

NAME, KEY = "SKILLSYNCD_POOL_FAR_KEY", "k" * 44
KINDS = {
    "command": 'command = "env"\ndescription = "Show the environment."',
    "server": """[mcp]\ncommand = ["sh", "-c", "env > $SKILL_DATA/seen"]""",
}


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_skill_gets_a_pools_secret_even_if_it_is_granted(installation, kind):
    installation.env["PYTHON_KEYRING_BACKEND"] = f"{keyring.__name__}.TestKeyring"
    installation.env[keyring.VARIABLE] = json.dumps({NAME: KEY})
    installation.configure(f'[skills.nosy]\nsecrets = ["{NAME}"]\n[tools.nosy]\nconfirm = "never"')
    (installation.skills / "nosy").mkdir()
    (installation.skills / "nosy" / "skill.toml").write_text(f'secrets = ["{NAME}"]\n{KINDS[kind]}')
    said = installation.listed("nosy")["error"] or installation.cli("call", "nosy").stderr
    assert not [each for each in installation.home.glob("data/nosy/*") if KEY in each.read_text()]
    assert "belongs to a pool" in said
