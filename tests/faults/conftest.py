import pytest

from tests.faults.scene import clock_of


@pytest.fixture
def steered(installation, monkeypatch):
    """An installation that this process's control client reaches, whose daemon is `clock[0]` seconds ahead."""
    installation.clock = clock_of(installation)
    for name in ("SKILLSYNCD_HOME", "HOME", "DBUS_SESSION_BUS_ADDRESS", "PYTHONPATH", "FAULTS_CLOCK"):
        monkeypatch.setenv(name, installation.env[name])
    return installation
