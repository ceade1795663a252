import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.serve.http.served import unanswered
from tests.support.waiting import until


@pytest.fixture(scope="module")
def client(served):
    return served.client()


def test_both_ways_to_call_give_the_result_and_name_the_token_in_the_log(served, client):
    named = client.post("/tools/add", json={"a": 1, "b": 2}).json()
    invoked = client.post("/invoke", json={"name": "add", "arguments": {"a": 3, "b": 4}}).json()
    assert (named["result"], invoked["result"]) == (3, 7)
    logged = {each["id"]: each["client"] for each in served.installation.json("log")}
    assert logged[named["id"]] == logged[invoked["id"]] == f"token:{client.name}"


def test_results_keep_their_types_and_are_never_cut(client):
    assert client.post("/tools/repeat", json={"text": "007"}).json()["result"] == "007"
    assert client.post("/tools/repeat", json={"text": "é", "times": 100_000}).json()["result"] == "é" * 100_000
    assert client.post("/tools/basket", json={"items": [{"name": "egg", "count": 6}]}).json()["result"]["total"] == 6
    shown = client.post("/tools/picture").json()
    assert shown["result"] == "A picture." and base64.b64decode(shown["content"][0]["data"]) == b"\x89PNG"


def test_a_body_is_json_whatever_its_content_type_and_with_a_bom(client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert client.post("/tools/add", content=b'\xef\xbb\xbf{"a": 1, "b": 1}\r\n', headers=form).json()["result"] == 2


@pytest.mark.parametrize("key", [{}, {"Idempotency-Key": "bad"}])
@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/tools/add", b'{"a": 1}', "`b` is required"),
        ("/tools/add", b'{"a": "1", "b": 2}', "`a`"),
        ("/tools/add", b"[1, 2]", "JSON object"),
        ("/tools/add", b"a=1&b=2", "JSON object"),
        ("/tools/add", b'{"a": "\xff"}', "JSON object"),
        pytest.param("/tools/add", b'{"a":' + b"[" * 500 + b"]" * 500 + b"}", "nested", id="deep"),
        pytest.param("/tools/add", b'{"a":' + b"[" * 100_000, "JSON object", id="deeper"),
        ("/invoke", b'{"arguments": {}}', "`name`"),
        ("/invoke", b'{"name": "add", "a": 1}', "unknown field `a`"),
    ],
)
def test_bad_input_is_422_and_names_the_cause(client, path, body, cause, key):
    response = client.post(path, content=body, headers=key)
    assert response.status_code == 422
    assert cause in response.json()["error"]["message"] and not response.json()["error"]["retryable"]


@pytest.mark.parametrize(
    ("tool", "arguments", "status", "code", "retryable"),
    [
        ("refuse", {}, 409, "tool_error", False),
        ("nothing", {}, 404, "unavailable", True),
        ("die", {}, 503, "crashed", True),
        ("jot_and_die", {"word": "last"}, 500, "crashed", False),
    ],
)
def test_a_failure_has_its_status_and_says_whether_to_retry(client, tool, arguments, status, code, retryable):
    until(lambda: client.post("/tools/add", json={"a": 1, "b": 1}).is_success)
    response = client.post(f"/tools/{tool}", json=arguments)
    error = response.json()["error"]
    assert (response.status_code, error["code"], error["retryable"]) == (status, code, retryable)
    assert ("Retry-After" in response.headers) == (status == 503)
    assert client.get(f"/calls/{response.json()['id']}").status_code == (500 if status == 500 else 409)
    until(lambda: client.post("/tools/add", json={"a": 1, "b": 1}).is_success)


def test_a_body_over_the_limit_is_refused_before_it_is_read(client):
    with unanswered(client, "/invoke", headers={"Content-Length": "40000000"}) as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


def test_a_held_write_is_202_and_only_its_own_token_can_collect_it(served, client):
    held = client.post("/tools/note", json={"word": "held"})
    place, number = held.headers["Location"], held.json()["id"]
    assert (held.status_code, held.json()["location"]) == (202, place) and int(held.headers["Retry-After"]) > 0
    assert client.get(place).status_code == 202 and served.jotted("held") == 0
    other = served.client()
    assert other.get(place).status_code == 404
    served.approve(number)
    until(lambda: served.jotted("held"))
    assert other.get(place).status_code == 404
    assert "result" not in other.post("/tools/wait_for_call", json={"id": number}).json()
    assert [client.get(place).json()["result"] for _ in range(2)] == [1, 1]
    assert other.get(place).status_code == 404


def test_a_result_from_the_log_has_its_type_and_a_part_does_not_pass_for_the_whole(client):
    def late(tool, **arguments):
        first = client.post(f"/tools/{tool}", json=arguments).json()
        return first["result"], client.get(f"/calls/{first['id']}").json()

    for result, again in (late("add", a=1, b=2), late("repeat", text="12"), late("basket", items=[{"name": "egg"}])):
        assert again["result"] == result
    result, again = late("repeat", text="long", times=5000)
    assert "result" not in again and result.startswith(again["excerpt"][:-1])


def test_a_denied_write_is_403(served, client):
    held = client.post("/tools/note", json={"word": "denied"}).json()
    served.installation.cli("deny", held["id"])
    assert client.get(held["location"]).status_code == 403 and served.jotted("denied") == 0


def test_prefer_respond_async_does_not_wait_for_the_user(own):
    own.configure(wait=3600)
    assert own.client().post("/tools/note", json={"word": "a"}, headers={"Prefer": "respond-async"}).status_code == 202


def test_a_write_whose_client_hung_up_is_not_run_again_by_the_retry(served, client):
    arguments = {"word": "hung-up", "until": "go"}
    with unanswered(client, "/tools/jot", json=arguments):
        until(lambda: served.jotted("hung-up"))
    client.get("/healthz")
    (served.installation.home / "data/desk/go").touch()
    until(
        lambda: any(
            each["arguments"] == arguments and each["status"] == "ok" for each in served.installation.json("log")
        )
    )
    assert "repeats call" in client.post("/tools/jot", json=arguments).json()["notes"][0]
    assert served.jotted("hung-up") == 1


def jot(client, word, key, tool="jot"):
    return client.post(f"/tools/{tool}", json={"word": word}, headers={"Idempotency-Key": key})


def test_one_key_is_one_write_and_two_keys_are_two(served, client):
    with ThreadPoolExecutor(8) as pool:
        same = list(pool.map(lambda _: jot(client, "same", "one"), range(8)))
        list(pool.map(lambda number: jot(client, "each", f"key-{number}"), range(8)))
    assert (
        len({each.content for each in same}) == 1 and sum("Idempotent-Replayed" in each.headers for each in same) == 7
    )
    assert (served.jotted("same"), served.jotted("each")) == (1, 8)
    assert jot(client, "another", "one").status_code == 422
    assert jot(served.client(), "same", "one").json()["result"] == 2


def test_a_key_follows_a_held_write_to_its_result(served, client):
    number = jot(client, "keyed", "held", "note").json()["id"]
    assert jot(client, "keyed", "held", "note").json()["id"] == number
    served.approve(number)
    assert [jot(client, "keyed", "held", "note").json()["result"] for _ in range(2)] == [1, 1]


def test_a_key_outlasts_a_killed_daemon_and_an_unknown_outcome_is_not_retried(own):
    client = own.client()
    first = jot(client, "kept", "a").json()
    held = jot(client, "waits", "b", "note").json()
    assert [jot(client, "once", "c", "jot_and_die").status_code for _ in range(2)] == [500, 500]
    own.installation.kill_daemon()
    client.base_url = own.url
    assert jot(client, "kept", "a").json().items() >= first.items()
    assert jot(client, "waits", "b", "note").json()["id"] == held["id"]
    assert jot(client, "once", "c", "jot_and_die").status_code == 500
    assert (own.jotted("kept"), own.jotted("once")) == (1, 1)


def test_a_key_is_not_spent_on_a_call_that_was_refused(served):
    client = served.client("--rate-limit", "1/second")
    until(lambda: jot(client, "filler", "").is_success and jot(client, "filler", "").status_code == 429)
    assert until(lambda: (response := jot(client, "late", "k")).is_success and response).json()["result"] == 1


def test_the_document_is_live_and_has_the_address_that_was_used(served, client):
    document = client.get("/tools", headers={"Host": "localhost:9"}).json()
    assert document["openapi"] == "3.1.0" and document["servers"] == [{"url": "http://localhost:9"}]
    schema = document["paths"]["/tools/add"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert schema["required"] == ["a", "b"] and "/tools/fresh" not in document["paths"]
    served.installation.skill("fresh", "from skillsyncd import tool\n@tool\ndef fresh() -> str:\n    'New.'")
    assert "/tools/fresh" in client.get("/openapi.json").json()["paths"]


def test_a_value_that_has_only_the_key_result_keeps_it(own):
    source = """
        from skillsyncd import Image, tool

        @tool(read_only=True)
        def wrap(value: int) -> dict:
            return {"result": value}

        @tool(read_only=True)
        def show() -> list:
            return ["Look.", Image(b"PNG")]
    """
    own.installation.skill("shapes", source)
    client = own.client()
    first = client.post("/tools/wrap", json={"value": 1}).json()
    assert first["result"] == client.get(f"/calls/{first['id']}").json()["result"] == {"result": 1}
    assert client.post("/tools/show").json()["result"] == "Look."
