import pytest

from tests.support.parts.valkey import valkey
from tests.support.pool import Pool
from tests.support.session_bus import secret_service, session_bus


@pytest.fixture
def pool(tmp_path):
    with valkey(tmp_path) as broker, Pool(tmp_path, broker) as pool:
        yield pool


@pytest.fixture
def hasty_pool(tmp_path):
    """It soon gives up on a silent worker."""
    with valkey(tmp_path) as broker, Pool(tmp_path, broker, lost_after=4) as pool:
        yield pool


@pytest.fixture
def keyring_machine(pool):
    machine = pool.machine()
    with session_bus() as address, secret_service(address, machine.user_home):
        machine.env["DBUS_SESSION_BUS_ADDRESS"] = address
        yield machine
