import json
import socketserver
from concurrent.futures import ThreadPoolExecutor

import pytest
from paho.mqtt import publish, subscribe

from builtin_skills.mqtt.skill import connect, preview_message, publish_message, read_topic, restore_retained
from skillsyncd import ToolError
from skillsyncd.authoring.host import Host, hosted_by
from tests.support.parts.made_up_names import Certificate, resolve_to_loopback
from tests.support.parts.mosquitto import mosquitto

pytestmark = pytest.mark.real_parts


@pytest.fixture
def broker(tmp_path):
    with mosquitto(tmp_path) as broker, hosted_by(Host(settings={"broker": f"127.0.0.1:{broker.port}"})) as broker.host:
        broker.at = {"hostname": "127.0.0.1", "port": broker.port}
        yield broker


def test_retained_messages_are_read_by_wildcard(broker):
    payloads = {"home/küche": "21 °C", "home/cam": b"\xff\xd8\xff", "home/note": "a\nb", "shed/door": "shut"}
    publish.multiple([(topic, payload, 1, True) for topic, payload in payloads.items()], **broker.at)
    assert read_topic("home/#").splitlines() == [
        "home/cam (retained): <3 bytes of binary data, starting ffd8ff>",
        "home/küche (retained): 21 °C",
        "home/note (retained): a",
        "  b",
    ]


def test_many_topics_fit_one_result_and_the_rest_is_counted(broker):
    publish.multiple([(f"t/{n:04}", "x" * 50, 1, True) for n in range(900)], **broker.at)
    *lines, note = read_topic("#").splitlines()
    assert note == f"[{900 - len(lines)} more. Read a narrower topic.]"


def test_with_nothing_retained_it_waits_for_the_next_message(broker):
    assert read_topic("bell", wait=0) == "Nothing is retained on bell, and nothing arrived in 0 s."
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read_topic, "bell", 30)
        while not reading.done():
            publish.single("bell", "ding", qos=1, **broker.at)
    assert reading.result() == "bell: ding"


def test_a_message_that_nobody_hears_says_so_and_cannot_be_undone(broker):
    assert not preview_message("lamp/set", "ON").undoable
    assert publish_message("lamp/set", "ON") == "Published to lamp/set. Nobody is subscribed to it."


def test_a_retained_message_can_be_undone_unless_it_has_changed(broker):
    publish.single("mode", b"\xffold", qos=1, retain=True, **broker.at)
    assert "in place of <4 bytes" in preview_message("mode", "new", retain=True).text
    publish_message("mode", "new", retain=True)
    assert subscribe.simple("mode", **broker.at).payload == b"new"
    state = json.loads(json.dumps(broker.host.undo_state))
    restore_retained(state)
    assert subscribe.simple("mode", **broker.at).payload == b"\xffold"
    with pytest.raises(ToolError, match="has changed since"):
        restore_retained(state)


def test_undoing_the_first_retained_message_clears_the_topic(broker):
    publish_message("mode", "new", retain=True)
    restore_retained(broker.host.undo_state)
    assert read_topic("mode", 0).startswith("Nothing is retained")


@pytest.mark.parametrize(
    "call",
    [
        lambda: preview_message("a/#", ""),
        lambda: read_topic("a/#/b"),
        lambda: read_topic(""),
        lambda: read_topic("a", 99),
    ],
)
def test_a_bad_topic_or_wait_is_refused(broker, call):
    with pytest.raises(ToolError) as caught:
        call()
    assert caught.value.code == "invalid_arguments"


def test_a_broker_that_is_down_is_retryable(broker):
    broker.stop()
    with pytest.raises(ToolError) as caught:
        read_topic("a")
    assert caught.value.code == "unavailable"


def test_a_broker_on_the_internet_gets_tls_and_its_refusals_are_errors(tmp_path, monkeypatch):
    resolve_to_loopback(monkeypatch)
    certificate = Certificate(tmp_path, "mqtt.example.test")
    monkeypatch.setenv("MQTT_PASSWORD", "wrong")
    with (
        mosquitto(
            tmp_path, login=("ada", "right"), acl="user ada\ntopic lamp\n", certificate=certificate.pem
        ) as broker,
        hosted_by(Host(settings={"broker": f"mqtt.example.test:{broker.port}", "user": "ada", "MQTT_PASSWORD": True})),
    ):
        with pytest.raises(ToolError, match="not trusted"):
            connect()
        certificate.trust(monkeypatch)
        with pytest.raises(ToolError, match="skillsyncd setup mqtt"):
            connect()
        monkeypatch.setenv("MQTT_PASSWORD", "right")
        publish_message("lamp", "x" * 100_000, retain=True)
        assert read_topic("lamp").endswith("<100000 bytes in all>")
        with pytest.raises(ToolError, match="refused publishing to door"):
            publish_message("door", "open")


def test_a_broker_that_refuses_version_5_is_spoken_to_in_3_1_1():
    levels = []

    class OldBroker(socketserver.StreamRequestHandler):
        """Answers CONNECT as section 3.1.2.2 of MQTT 3.1.1 says."""

        def handle(self):
            _, length = self.rfile.read(2)
            levels.append(self.rfile.read(length)[6])
            self.wfile.write(bytes([0x20, 2, 0, 0 if levels[-1] == 4 else 1]))

    with socketserver.TCPServer(("127.0.0.1", 0), OldBroker) as server, ThreadPoolExecutor() as threads:
        threads.submit(server.serve_forever)
        try:
            with hosted_by(Host(settings={"broker": f"127.0.0.1:{server.server_address[1]}"})):
                assert connect().startswith("Connected")
        finally:
            server.shutdown()
    assert levels == [5, 4]
