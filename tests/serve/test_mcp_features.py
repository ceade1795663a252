import pytest

from tests.support.client import ERAS, HANDSHAKE, STATELESS

SKILL = '''
from skillsyncd import log, progress, prompt, resource, resource_changed, tool

@resource("notes://today", mime_type="text/markdown")
def today() -> str:
    """Today's note."""
    return "# Today"

@resource("notes://day/{number}")
def day(number: int) -> str:
    return f"day {number + 1}"

@resource("notes://logo", mime_type="image/png")
def logo() -> bytes:
    return b"png"

@prompt
def review(code: str, tone: str = "kind") -> str:
    """Review some code."""
    return f"Review {code}, and be {tone}."

@tool(read_only=True)
def work() -> str:
    for step in (1, 2):
        progress(step, 2, f"step {step}")
    log("small", "debug")
    log("large", "error")
    resource_changed("notes://today")
    return "done"
'''


@pytest.fixture(params=ERAS)
def client(request, shared_installation):
    shared_installation.skill("notes", SKILL)
    with shared_installation.client(request.param) as client:
        yield client


def test_resources_and_templates_are_listed_read_and_audited(client, shared_installation):
    assert [each["uri"] for each in client.request("resources/list")["result"]["resources"]] == [
        "notes://today",
        "notes://logo",
    ]
    [template] = client.request("resources/templates/list")["result"]["resourceTemplates"]
    assert template["uriTemplate"] == "notes://day/{number}"

    def read(uri):
        return client.request("resources/read", uri=uri)["result"]["contents"]

    assert read("notes://today") == [{"uri": "notes://today", "mimeType": "text/markdown", "text": "# Today"}]
    assert read("notes://logo") == [{"uri": "notes://logo", "mimeType": "image/png", "blob": "cG5n"}]
    assert read("notes://day/4")[0]["text"] == "day 5"
    assert shared_installation.json("log")[0]["tool"] == "resource:day"
    missing = client.request("resources/read", uri="notes://nothing")
    assert missing["error"]["code"] == (-32002 if client.era == HANDSHAKE else -32602)


def test_prompts(client):
    [listed] = client.request("prompts/list")["result"]["prompts"]
    assert [(each["name"], each["required"]) for each in listed["arguments"]] == [("code", True), ("tone", False)]
    [message] = client.request("prompts/get", name="review", arguments={"code": "x"})["result"]["messages"]
    assert message == {"role": "user", "content": {"type": "text", "text": "Review x, and be kind."}}
    assert "`code`" in client.request("prompts/get", name="review")["error"]["message"]


def test_progress_logging_and_subscriptions_reach_those_who_asked(client):
    meta = {"progressToken": "p"}
    if client.era == HANDSHAKE:
        client.request("logging/setLevel", level="warning")
        client.request("resources/subscribe", uri="notes://today")
    else:
        meta["io.modelcontextprotocol/logLevel"] = "warning"
        client.send("subscriptions/listen", notifications={"resourceSubscriptions": ["notes://today"]})
    assert client.finish(client.send("tools/call", name="work", _meta=meta)).text == "done"
    assert [(each["progress"], each["message"]) for each in client.heard("notifications/progress")] == [
        (1, "step 1"),
        (2, "step 2"),
    ]
    assert [each["data"] for each in client.heard("notifications/message")] == ["large"]
    assert client.wait_until(lambda: client.heard("notifications/resources/updated"))[0]["uri"] == "notes://today"


def test_a_long_list_comes_in_pages(installation):
    tools = "".join(f"@tool\ndef tool_{number}(): ...\n" for number in range(1100))
    installation.skill("many", f"from skillsyncd import tool\n{tools}")
    client = installation.client(STATELESS)
    client.wait_until(lambda: "nextCursor" in client.request("tools/list")["result"])
    assert sum(name.startswith("tool_") for name in client.tools()) == 1100
    assert client.request("tools/list", cursor="x")["error"]["code"] == -32602


def test_a_connection_cannot_pile_up_subscriptions(shared_installation):
    client = shared_installation.client()
    assert "2,000 characters" in client.request("resources/subscribe", uri="n://" + "x" * 2000)["error"]["message"]
    refused = ["error" in client.request("resources/subscribe", uri=f"notes://{each}") for each in (*range(201), 0)]
    assert refused == [False] * 200 + [True, False]
    client.request("resources/unsubscribe", uri="notes://0")
    assert "error" not in client.request("resources/subscribe", uri="notes://200")
