import time

import pytest

from tests.executors.queue.far_skill import PLACED, place

pytestmark = pytest.mark.real_parts

NEAR = '''
from skillsyncd import data_dir, tool

@tool
def near_count() -> int:
    """Count its own runs."""
    with (data_dir() / "runs").open("a") as file:
        file.write("x")
        return file.tell()
'''
FAR = '''
from skillsyncd import call, resource, resource_changed, tool

@tool
async def far_relay(name: str) -> int:
    """Call a tool on the daemon's machine."""
    return await call(name)

@resource("far://state")
def state() -> str:
    """A state."""
    return "far state"

@tool(read_only=True)
def far_touch() -> str:
    """Say that the state has changed."""
    resource_changed("far://state")
    return "touched"
'''


def test_a_remote_skill_calls_granted_tools_and_its_clock_stops_while_the_user_thinks(pool, installation):
    pool.worker()
    installation.skill("near", NEAR)
    settings = f'{PLACED}calls = ["near_count"]\n[tools.far_relay]\nconfirm = "never"\ntimeout = 4'
    place(pool, installation, settings, FAR)
    client = installation.client(approve=lambda _: time.sleep(5) or True)
    assert client.call("far_relay", name="near_count").text == "1"
    assert client.call("far_relay", name="calculate").code == "permission_denied"


def test_a_remote_resource_is_read_and_its_changes_are_announced(pool, installation):
    pool.worker()
    client = place(pool, installation, source=FAR)
    assert client.request("resources/read", uri="far://state")["result"]["contents"][0]["text"] == "far state"
    client.request("resources/subscribe", uri="far://state")
    client.call("far_touch")
    client.wait_until(lambda: client.heard("notifications/resources/updated"))
