import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.client import HANDSHAKE, STATELESS
from tests.support.parts.process import LOOPBACK, free_port
from tests.support.parts.valkey import valkey
from tests.support.pool import Pool
from tests.support.waiting import until

TRACE, CLIENTS_SPAN = "1f" * 16, "2e" * 8
PARENT = f"00-{TRACE}-{CLIENTS_SPAN}-01"
SKILL = '''
import os
from opentelemetry import propagate
from skillsyncd import ToolError, call, tool

@tool(read_only=True)
def traced_read(text: str = "") -> dict:
    """Say which trace it is in."""
    if text == "fail":
        raise ToolError("private words")
    headers = {}
    propagate.inject(headers)
    return {"pid": os.getpid(), **headers}

@tool
async def traced_write() -> str:
    """Call the other."""
    await call("calculate", expression="1+1")
    return "written"
'''


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/traces":
            request = ExportTraceServiceRequest.FromString(body)
            self.server.spans += [span for each in request.resource_spans for s in each.scope_spans for span in s.spans]
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(installation):
    with ThreadingHTTPServer((LOOPBACK, 0), Receiver) as server:
        server.spans, server.settings = [], f'[tracing]\nendpoint = "http://{LOOPBACK}:{server.server_port}"\n'
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        installation.skill("traced", SKILL)
        installation.configure(server.settings)
        yield server
        server.shutdown()


def call(client, tool, parent=PARENT, **arguments):
    return client.finish(client.send("tools/call", name=tool, arguments=arguments, _meta={"traceparent": parent}))


def tree(receiver, count):
    """By each span's name: its parent's."""
    until(lambda: len(receiver.spans) >= count)
    names = {each.span_id.hex(): each.name for each in receiver.spans} | {CLIENTS_SPAN: "client", "": None}
    return {each.name: names[each.parent_span_id.hex()] for each in receiver.spans}


READ = {
    "tools/call traced_read": "client",
    "run traced_read": "tools/call traced_read",
    "worker traced_read": "run traced_read",
}


@pytest.mark.parametrize("era", [HANDSHAKE, STATELESS])
def test_the_clients_trace_goes_on_into_the_skill(installation, receiver, era):
    seen = call(installation.client(era), "traced_read").json
    assert tree(receiver, 3) == READ
    assert {each.trace_id.hex() for each in receiver.spans} == {TRACE}
    worker, run, whole = receiver.spans
    assert seen["traceparent"] == f"00-{TRACE}-{run.span_id.hex()}-01"
    assert [each.value.int_value for each in worker.attributes] == [seen["pid"]]
    assert (
        whole.start_time_unix_nano < worker.start_time_unix_nano < worker.end_time_unix_nano < whole.end_time_unix_nano
    )


def test_a_rest_call_continues_the_trace_in_its_header(installation, receiver):
    installation.configure(f"{receiver.settings}[http]\nlisten = 0")
    headers = {"Authorization": f"Bearer {installation.json('token', 'create', 'script')['token']}"}
    url = httpx2.URL(installation.json("status")["http"]).copy_with(path="/tools/traced_read")
    httpx2.post(url, json={}, headers={**headers, "traceparent": PARENT}, timeout=60).raise_for_status()
    assert tree(receiver, 3) == READ


def test_a_write_shows_its_preview_and_the_calls_that_it_makes(installation, receiver):
    installation.configure(f'{receiver.settings}[skills.traced]\ncalls = ["calculate"]')
    assert call(installation.client(approve=True), "traced_write").text == "written"
    parents = tree(receiver, 10)
    assert parents["preview traced_write"] == parents["run traced_write"] == "tools/call traced_write"
    assert parents["tools/call calculate"] == "run traced_write"


def test_a_failure_is_marked_and_no_span_holds_what_was_said(installation, receiver):
    call(installation.client(), "traced_read", parent=["malformed"], text="fail")
    assert tree(receiver, 3)["tools/call traced_read"] is None
    assert all(each.status.code == each.status.STATUS_CODE_ERROR for each in receiver.spans)
    assert not any(words in str(receiver.spans) for words in ("fail", "private words"))


def test_only_sampled_calls_are_traced_and_none_once_it_is_off(installation, receiver):
    installation.configure(f"{receiver.settings}sample = 0")
    client = installation.client()
    assert "traceparent" not in client.call("traced_read").json
    assert "traceparent" not in call(client, "traced_read", PARENT.replace("-01", "-00")).json
    assert "traceparent" in call(client, "traced_read").json
    installation.configure("")
    assert "traceparent" not in call(client, "traced_read").json
    assert tree(receiver, 3) == READ and len(receiver.spans) == 3


def test_a_receiver_that_is_down_fails_no_call_and_lets_the_daemon_stop(installation, receiver):
    installation.configure(f'[tracing]\nendpoint = "http://{LOOPBACK}:{free_port()}"')
    assert not call(installation.client(), "traced_read").is_error
    assert installation.cli("stop").returncode == 0


@pytest.mark.real_parts
def test_the_trace_reaches_a_remote_worker(installation, receiver, tmp_path):
    with valkey(tmp_path) as broker, Pool(tmp_path, broker) as pool:
        pool.worker()
        pool.join(installation, f'{receiver.settings}[skills.traced]\npool = "far"')
        assert TRACE in call(installation.client(), "traced_read").json["traceparent"]
        assert tree(receiver, 3) == READ
