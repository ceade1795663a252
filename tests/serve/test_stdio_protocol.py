import json

from tests.support.client import HANDSHAKE, STATELESS


def test_a_batch_is_answered_as_one_in_the_version_that_has_batches(shared_installation):
    batch = [
        {"jsonrpc": "2.0", "id": "a", "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"},
        {"jsonrpc": "2.0", "id": "b", "method": "no/such"},
    ]
    line = json.dumps(batch).encode() + b"\n"
    with shared_installation.client("2025-03-26") as client:
        client.write(line)
        [answers] = client.wait_until(lambda: client.batches)
        assert {each["id"]: each.get("error", {}).get("code") for each in answers} == {"a": None, "b": -32601}
    with shared_installation.client(HANDSHAKE) as client:
        client.write(line)
        assert client.reply(None)["error"]["code"] == -32600


def test_a_stateless_request_cannot_lean_on_the_one_before(shared_installation):
    with shared_installation.client(STATELESS) as client:
        client.write({"id": "bare", "method": "tools/list"})
        assert client.reply("bare")["error"]["code"] == -32602


def test_a_listen_is_acknowledged_once_and_hears_of_every_list_after_a_restart(installation):
    client = installation.client(STATELESS)
    client.send("subscriptions/listen", notifications={"promptsListChanged": True})
    client.wait_until(lambda: client.heard("notifications/subscriptions/acknowledged"))
    installation.kill_daemon()
    client.wait_until(lambda: client.heard("notifications/prompts/list_changed"))
    assert len(client.heard("notifications/subscriptions/acknowledged")) == 1
