import json
import os
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2
import pytest
import trustme

from tests.support.installation import PROGRAM
from tests.support.parts.conda_forge import program
from tests.support.parts.process import LOOPBACK
from tests.support.parts.valkey import valkey
from tests.support.pool import KEY, Pool
from tests.support.waiting import until

pytestmark = pytest.mark.real_parts
TEAM = Path(__file__).parents[2] / "examples" / "team"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200 if self.path == "/hooks/the-secret-part" else 404)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with HTTPServer((LOOPBACK, 0), Webhook) as server:
        server.posts, server.url = [], f"http://{LOOPBACK}:{server.server_port}/hooks"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def team(tmp_path, installation):
    """The example's own files and commands, as processes on loopback. Yields the daemon's installation."""
    authority = trustme.CA()
    certificate = authority.issue_cert(LOOPBACK)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "tls_certificate")
    certificate.private_key_pem.write_to_path(tmp_path / "tls_key")
    for name, value in {"pool_key": KEY, "broker_password": "sesame", "keyring_password": "open"}.items():
        (tmp_path / name).write_text(f"{value}\n")
    shutil.copytree(TEAM / "knowledge", tmp_path / "knowledge")
    shutil.copytree(TEAM / "skills", installation.skills, dirs_exist_ok=True)
    with valkey(tmp_path, password="sesame") as broker, Pool(tmp_path, broker, password="sesame") as pool:

        def here(file):
            text = (TEAM / file).read_text().replace("/run/secrets", str(tmp_path))
            text = text.replace("broker:6379", f"{LOOPBACK}:{broker.port}").replace("0.0.0.0:8765", f"{LOOPBACK}:0")
            text = text.replace('"/knowledge"', f'"{tmp_path}/knowledge"').replace("hooks.slack.com", LOOPBACK)
            return text.replace("[pools.team]", "[pools.far]").replace('pool = "team"', 'pool = "far"')

        machine = pool.machine()
        machine.configure(here("worker.toml"))
        pool.worker(machine)
        installation.configure(here("daemon.toml"))
        command = [TEAM / "with-keyring.sh", tmp_path / "keyring_password", PROGRAM, "start", "--foreground"]
        daemon = subprocess.Popen(command, env={**installation.env, "TMPDIR": str(tmp_path)})
        try:
            until(lambda: installation.pid)
            # Not a real session's bus, which the harness keeps tests from, but the one that the script has made.
            [bus] = tmp_path.glob("tmp.*/bus")
            installation.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={bus}"
            yield installation
        finally:
            installation.close()
            daemon.wait(60)
            for file in tmp_path.glob("tmp.*/bus.pid"):  # the keyring leaves with its bus
                os.kill(int(file.read_text()), signal.SIGTERM)


def test_the_knowledge_base_is_searched_by_meaning_on_a_worker_over_https(team, tmp_path):
    until(lambda: team.listed("knowledge")["state"] != "loading", 170)
    assert not team.listed("knowledge")["error"]
    token = team.json("token", "create", "someone")["token"]
    verify = httpx2.create_ssl_context()
    verify.load_verify_locations(tmp_path / "ca.pem")
    url = team.json("status")["http"].removesuffix("/mcp")
    answer = httpx2.post(
        f"{url}/tools/search_knowledge",
        json={"query": "how much vacation do I get", "limit": 1},
        headers={"Authorization": f"Bearer {token}"},
        verify=verify,
        timeout=120,
    )
    assert answer.status_code == 200 and "28 days" in answer.text, answer.text

    client = team.client()

    def best(query):
        return client.call("search_knowledge", query=query).json[0]["heading"]

    assert best("my computer was lost") == "Equipment"
    assert best("refund for a taxi") == "Expenses"
    (tmp_path / "knowledge" / "empty.md").touch()
    (tmp_path / "knowledge" / "office.md").write_bytes("\ufeff# Pets\r\n\r\nDogs and cats are welcome.\r\n".encode())
    assert best("may I bring my puppy") == "Pets"
    (tmp_path / "knowledge" / "office.md").unlink()
    assert best("may I bring my puppy") != "Pets"


def test_a_chat_message_is_approved_first_and_stays_text(team, webhook):
    assert team.cli("secret", "set", "CHAT_WEBHOOK_URL", input=f"{webhook.url}/the-secret-part").returncode == 0
    client = team.client(approve=True)
    assert client.call("post_to_chat", text="<!channel> R&D is done").text == "Posted."
    assert "Post in the team's channel" in client.asked[0]
    assert webhook.posts == [{"text": "&lt;!channel&gt; R&amp;D is done"}]

    team.cli("secret", "set", "CHAT_WEBHOOK_URL", input=f"{webhook.url}/revoked")
    assert "answered 404" in client.call("post_to_chat", text="again").text


def test_the_compose_file_is_valid_and_names_files_that_exist():
    command = [program("docker-compose"), "-f", TEAM / "compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["services"]
    assert services.keys() == {"daemon", "worker", "broker"}
    assert "ports" not in services["broker"]
    for name, settings in (("daemon", "daemon.toml"), ("worker", "worker.toml")):
        service = services[name]
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")
        context = Path(service["build"]["context"])
        copies = [line.split() for line in (context / service["build"]["dockerfile"]).read_text().splitlines()]
        assert all((context / source).exists() for line in copies if line[0] == "COPY" for source in line[1:-1])
        needed = {part.partition('"')[0] for part in (TEAM / settings).read_text().split("/run/secrets/")[1:]}
        assert needed <= {each["source"] for each in service["secrets"]}
