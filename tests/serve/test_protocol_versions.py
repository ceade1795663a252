"""What goes on the wire, against the SDK's types for every version that it negotiates."""

import json

import pytest
from mcp_types import methods
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

from tests.support.client import ERAS

SKILL = """
import asyncio
from skillsyncd import File, Image, log, progress, prompt, resource, tool

@tool(read_only=True)
def media():
    return ["words", Image(b"png", "image/png"), Image(b"wav", "audio/wav"), File("a.txt", "text")]

@tool(read_only=True)
def pair(point: tuple[int, int] = (1, 2)) -> dict[str, int]:
    log("counting", "error")
    for done in (1, 1, 3, 2, float("nan"), 4):
        progress(done, 4)
    return {"sum": sum(point)}

@tool(read_only=True)
def count() -> int:
    return 3

@tool
async def slow_write(steps: int) -> str:
    for step in range(steps):
        progress(step)
        await asyncio.sleep(0.02)
    return "written"

@resource("wire://one")
def one() -> str:
    return "1"

@prompt
def listen():
    return ["Hear this.", Image(b"wav", "audio/wav")]
"""
REQUESTS = [
    ("tools/list", {}),
    ("tools/call", {"name": "media"}),
    ("tools/call", {"name": "pair", "_meta": {"progressToken": 1, "io.modelcontextprotocol/logLevel": "info"}}),
    ("tools/call", {"name": "pair", "arguments": {"point": "x"}}),
    ("tools/call", {"name": "no_such_tool"}),
    ("resources/list", {}),
    ("resources/templates/list", {}),
    ("resources/read", {"uri": "wire://one"}),
    ("prompts/list", {}),
    ("prompts/get", {"name": "listen"}),
]


@pytest.fixture(scope="module")
def wired(shared_installation):
    shared_installation.skill("wire", SKILL)
    return shared_installation


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
def test_every_result_and_notification_is_valid(wired, version):
    with wired.client(version) as client:
        assert client.hello.get("protocolVersion", version) == version
        for method, params in REQUESTS:
            methods.validate_server_result(method, version, client.request(method, **params)["result"])
        assert client.heard("notifications/message")
        for each in client.notifications:
            methods.parse_server_notification(each["method"], version, each.get("params"))
        assert [each["progress"] for each in client.heard("notifications/progress")] == [1, 3, 4]


# The SDK checks all the handshake versions against the newest, so what the first two lack is spelled out here.
@pytest.mark.parametrize(
    ("version", "sound", "structured"),
    [("2024-11-05", "resource", False), ("2025-03-26", "audio", False), ("2025-06-18", "audio", True)],
)
def test_an_older_client_gets_only_what_it_knows(wired, version, sound, structured):
    with wired.client(version) as client:
        content = client.call("media").content
        assert [each["type"] for each in content] == ["text", "image", sound, "resource"]
        assert "d2F2" in json.dumps(content[2])
        assert client.request("prompts/get", name="listen")["result"]["messages"][0]["content"]["type"] == sound
        counted = client.call("count")
        assert (counted.text, counted.structured is not None) == ("3", structured)
        assert ("outputSchema" in client.tools()["count"]) == structured


@pytest.mark.parametrize("version", ERAS)
def test_nothing_more_is_sent_about_a_cancelled_request(installation, version):
    installation.skill("wire", SKILL)
    installation.configure('[tools.slow_write]\nconfirm = "never"')
    client = installation.client(version)
    request = client.send("tools/call", name="slow_write", arguments={"steps": 50}, _meta={"progressToken": "p"})
    client.wait_until(lambda: client.heard("notifications/progress"))
    client.notify("notifications/cancelled", requestId=request)
    client.call("count")
    before = len(client.heard("notifications/progress"))
    assert client.call("slow_write", steps=0).text == "written"  # it waits for the first write to end
    assert len(client.heard("notifications/progress")) == before
    assert request not in client.replies
