import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack

import httpx2
import psutil
import pytest
import trustme

from tests.serve.http.served import Mcp, unanswered
from tests.support.client import HANDSHAKE
from tests.support.waiting import until


def ports(installation):
    return [each.laddr for each in psutil.Process(installation.pid).net_connections() if each.status == "LISTEN"]


def test_the_port_opens_and_closes_with_the_settings(installation):
    assert installation.json("start")["http"] == "" and not ports(installation)
    installation.configure("[http]\nlisten = 0")
    url = until(lambda: installation.json("status")["http"])
    assert [each.ip for each in ports(installation)] == ["127.0.0.1"]
    assert httpx2.get(f"{url}/healthz", trust_env=False).json() == {"ready": True}
    installation.configure("")
    until(lambda: not ports(installation))


def test_a_daemon_without_http_imports_none_of_it():
    listing = "import sys, skillsyncd.daemon; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
    assert [each for each in modules if each.startswith("skillsyncd.serve.http.")] == ["skillsyncd.serve.http.switch"]


def test_serve_opens_a_port_until_it_is_switched_off_or_the_daemon_stops(installation):
    assert installation.json("serve", "--off") == {"url": None} and not installation.pid
    url = installation.json("serve", "--http", "0")["url"]
    assert httpx2.get(f"{url}/healthz", trust_env=False).is_success
    assert f"{url}/mcp" in installation.cli("serve", "--http", "0").stdout
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = installation.cli("serve", "--http", taken.getsockname()[1])
    assert done.returncode == 1 and "another program" in done.stderr and len(ports(installation)) == 1
    assert installation.json("serve", "--off") == {"url": None} and not ports(installation)
    installation.json("serve", "--http", "localhost:0")
    installation.cli("stop")
    assert installation.json("start")["http"] == ""


def test_another_address_is_refused_without_tls_or_a_proxy(installation):
    done = installation.cli("serve", "--http", "0.0.0.0:0")
    assert done.returncode == 1 and "in the clear" in done.stderr
    installation.configure('[http]\nlisten = "0.0.0.0:0"')
    assert "in the clear" in installation.json("status")["problems"][0] and not ports(installation)


def test_a_port_that_is_taken_is_reported_and_the_daemon_goes_on(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        installation.configure(f"[http]\nlisten = {taken.getsockname()[1]}")
        assert "another program has that port" in installation.json("start")["problems"][0]
    assert installation.client().tools()


def test_tls(own):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)
    own.configure('certificate = "tls.pem"\nkey = "tls.pem"')
    assert "tls.pem cannot be loaded" in until(lambda: own.installation.json("start")["problems"])[0]
    assert not ports(own.installation)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own.installation.home / "good.pem")
    own.configure('certificate = "good.pem"\nkey = "good.pem"')
    client = own.client(verify=trusting)
    assert client.get("/tools").json()["servers"] == [{"url": own.url}] and own.url.startswith("https://")
    with pytest.raises(httpx2.TransportError):
        client.get(f"{own.url}/healthz".replace("https", "http"))
    assert Mcp(client, HANDSHAKE).call("add", a=1, b=2).text == "3" and '"error"' not in own.installation.daemon_log


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 421),
        ({"Host": "127.0.0.1.other.example:80"}, 421),
        ({"Host": "other.example", "X-Forwarded-Host": "localhost"}, 421),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "LOCALHOST:1", "Origin": "http://localhost:1"}, 200),
    ],
)
def test_host_and_origin_are_checked(served, headers, status):
    assert served.client().get("/tools", headers=headers).status_code == status


def test_declared_names_are_let_in_and_sessions_outlast_the_change(own):
    client = own.client()
    mcp = Mcp(client, HANDSHAKE)
    own.configure('public_url = "https://Tools.example/"\nhosts = ["box"]\norigins = ["http://localhost:3000"]')
    until(lambda: client.get("/healthz", headers={"Host": "box:1"}).is_success)
    for headers in ({"Host": "tools.example"}, {"X-Forwarded-Host": "tools.example"}):
        assert client.get("/tools", headers=headers).json()["servers"] == [{"url": "https://tools.example"}]
    assert "forged" not in client.get("/tools", headers={"X-Forwarded-Host": "forged"}).text
    page = {"Origin": "http://localhost:3000"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert own.anonymous().options("/invoke", headers=page | asking).is_success
    assert client.get("/tools", headers=page).headers["Access-Control-Allow-Origin"] == page["Origin"]
    assert mcp.call("add", a=1, b=2).text == "3"


def test_500_connections_are_all_answered(served):
    client = served.client()
    with ExitStack() as held:
        sums = [held.enter_context(unanswered(client, "/tools/add", json={"a": each, "b": 0})) for each in range(500)]
        for number, connection in enumerate(sums):
            answer = b""
            while not answer.endswith(b"}"):
                answer += (data := connection.recv(1000))
                assert data
            assert answer.endswith(b'"result":%d}' % number)


def test_headers_without_end_are_cut_off(served):
    with socket.create_connection(("127.0.0.1", httpx2.URL(served.url).port)) as connection, pytest.raises(OSError):
        connection.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * 30_000_000)


def test_a_client_that_is_refused_while_it_sends_much_hears_why(served):
    with unanswered(served.anonymous(), "/invoke", content=b" " * 30_000_000) as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 401")
