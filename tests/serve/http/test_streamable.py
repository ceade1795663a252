import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from tests.serve.http.served import Mcp, messages, unanswered
from tests.support.client import ERAS, HANDSHAKE, STATELESS
from tests.support.waiting import until


@pytest.fixture(scope="module")
def client(served):
    return served.client()


@pytest.mark.parametrize(("mode", "era"), [("legacy", HANDSHAKE), ("auto", STATELESS)])
def test_the_sdk_client_reads_and_is_never_asked_to_approve(served, client, mode, era):
    asked, url = [], f"{served.url}/mcp"

    async def approve(context, params):
        asked.append(params)
        return ElicitResult(action="accept", content={"approve": True})

    async def use():
        async with (
            httpx2.AsyncClient(headers=client.headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode, elicitation_callback=approve) as mcp,
        ):
            assert mcp.protocol_version == era
            assert "add" in [each.name for each in (await mcp.list_tools()).tools]
            assert (await mcp.call_tool("add", {"a": 1, "b": 2})).structured_content == {"result": 3}
            assert (await mcp.read_resource("desk://top")).contents[0].text == "a lamp"
            held = await mcp.call_tool("note", {"word": mode})
            assert held.content[0].text.startswith("approval_pending") and not asked
            served.approve(served.held_for(client)[0]["id"])
            assert not (await mcp.call_tool("note", {"word": mode})).is_error

    asyncio.run(use())
    assert served.jotted(mode) == 1


@pytest.mark.parametrize("era", ERAS)
def test_progress_and_log_lines_come_before_the_result(client, era):
    meta = {"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"}
    progress, line, last = messages(Mcp(client, era).post("tools/call", name="chatter", _meta=meta))
    assert progress["params"] == {"progressToken": "p", "progress": 1, "total": 2, "message": "half"}
    assert line["params"]["data"] == "nearly there" and last["result"]["content"][0]["text"] == "done"


def test_a_client_that_takes_only_json_gets_json(client):
    mcp = Mcp(client, HANDSHAKE)
    mcp.headers["Accept"] = "application/json"
    assert mcp.post("tools/call", name="chatter").json()["result"]["content"][0]["text"] == "done"


@pytest.mark.parametrize("era", ERAS)
def test_a_stream_tells_of_changes_until_its_token_is_revoked(served, era):
    client = served.client()
    mcp = Mcp(client, era)
    with mcp.listening("desk://top") as heard:
        name = f"new_{client.name}"
        served.installation.skill(name, f"from skillsyncd import tool\n@tool\ndef {name}() -> str:\n    'New.'")
        next(each for each in heard if each["method"] == "notifications/tools/list_changed")
        mcp.call("chatter")
        updated = next(each for each in heard if each["method"] == "notifications/resources/updated")
        assert updated["params"]["uri"] == "desk://top"
        served.installation.cli("token", "revoke", client.name)
        assert not any("result" in each for each in heard)


def test_even_with_the_nonce_a_token_cannot_answer_a_question(served, client):
    local = served.installation.client(STATELESS, approve=True)
    state = local.request("tools/call", name="note", arguments={"word": "theirs"})["result"]["requestState"]
    yes = {"approval": {"action": "accept", "content": {"approve": True}}}
    response = Mcp(client, STATELESS).post("tools/call", name="note", requestState=state, inputResponses=yes)
    assert "error" in response.json()
    assert [each["arguments"] for each in served.installation.held()] == [{"word": "theirs"}]
    served.installation.cli("deny", state.partition(":")[0])


def test_a_token_reaches_neither_the_held_call_nor_the_cut_result_of_another(served, client):
    first, second = Mcp(client, HANDSHAKE), Mcp(other := served.client(), HANDSHAKE)
    assert "was cut" in first.call("repeat", text="private", times=10_000).text
    cut = served.installation.json("log")[0]["id"]
    assert "private" in first.call("read_result", id=cut).text
    for tool in ("read_result", "wait_for_call"):
        assert "private" not in second.call(tool, id=cut).text
    assert first.call("note", word="twin").code == second.call("note", word="twin").code == "approval_pending"
    [mine], [theirs] = served.held_for(client), served.held_for(other)
    assert second.call("wait_for_call", id=mine["id"]).code == "unavailable"
    assert second.call("cancel_call", id=mine["id"]).is_error and served.held_for(client) == [mine]
    for each in (mine, theirs):
        served.installation.cli("deny", each["id"])


def test_a_session_is_its_own_tokens_and_ends_on_delete(served, client):
    mcp = Mcp(client, HANDSHAKE)
    assert served.client().post("/mcp", **mcp.build("ping")).status_code == 404
    assert mcp.post("ping").json()["result"] == {}
    assert client.delete("/mcp", headers=mcp.headers).status_code == 200
    assert mcp.post("ping").status_code == 404
    del mcp.headers["Mcp-Session-Id"]
    assert mcp.post("ping").status_code == 400


def test_a_held_call_is_withdrawn_only_as_its_era_says(own):
    own.configure(wait=3600)
    client = own.client()
    old, new = Mcp(client, HANDSHAKE), Mcp(client, STATELESS)
    with unanswered(client, "/mcp", **old.build("tools/call", name="note", arguments={"word": "stays"})):
        own.installation.held()
    with unanswered(client, "/mcp", **old.build("tools/call", name="note", arguments={"word": "cancelled"})):
        own.installation.held(2)
        old.notify("notifications/cancelled", requestId=old.last_id)
        until(lambda: len(own.held_for(client)) == 1)
    with unanswered(client, "/mcp", **new.build("tools/call", name="note", arguments={"word": "left"})):
        own.installation.held(2)
    until(lambda: [each["arguments"] for each in own.held_for(client)] == [{"word": "stays"}])
    with unanswered(client, "/mcp", **new.build("tools/call", name="note", arguments={"word": "restart"})) as waiting:
        own.installation.held(2)
        own.installation.cli("stop")
        assert b"send it again" in waiting.makefile("rb").read()
    assert len(own.held_for(client)) == 2 and '"error"' not in own.installation.daemon_log


@pytest.mark.parametrize(
    ("body", "code"),
    [(b"{", -32700), (b"\xff", -32700), (b"[]", -32600), (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', -32600)],
)
def test_what_is_not_one_message_is_400(client, body, code):
    response = client.post("/mcp", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["error"]["code"]) == (400, code)


def test_headers_that_contradict_the_body_are_refused(client):
    request = Mcp(client, STATELESS).build("tools/call", name="jot", arguments={"word": "smuggled"})
    request["headers"]["Mcp-Name"] = "add"
    assert client.post("/mcp", **request).status_code == 400
    request["headers"] = [*request["headers"].items(), ("Mcp-Name", "jot")]
    assert client.post("/mcp", **request).status_code == 400
