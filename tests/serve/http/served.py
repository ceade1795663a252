"""An installation with HTTP on, and clients for it."""

import itertools
import json
import re
import select
import socket
import socketserver
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.client import STATELESS, Result
from tests.support.waiting import until

SKILLS = Path(__file__).with_name("skills")
CONFIG = """
approval_wait = {wait}
[tools.jot]
confirm = "never"
[tools.jot_and_die]
confirm = "never"
[http]
listen = 0
"""


class Served:
    def __init__(self, installation, closing):
        self.installation = installation
        self._closing = closing
        self._numbers = itertools.count()

    def configure(self, more="", wait=0.2):
        self.installation.configure(CONFIG.format(wait=wait) + more)

    @property
    def url(self):
        return until(lambda: self.installation.json("start")["http"])

    def client(self, *options, **settings):
        """With a new token, whose name is `.name`."""
        name = f"t{next(self._numbers)}"
        token = self.installation.json("token", "create", name, *options)["token"]
        client = self.anonymous(headers={"Authorization": f"Bearer {token}"}, **settings)
        client.name, client.token = name, token
        return client

    def anonymous(self, **settings):
        settings = {"timeout": 60, "trust_env": False, "base_url": settings.get("base_url") or self.url, **settings}
        return self._closing.enter_context(httpx2.Client(**settings))

    def jotted(self, word):
        """How often it has been written."""
        return json.loads(self.installation.cli("call", "jotted", f"word={word}").stdout)

    def approve(self, call_id):
        done = self.installation.terminal("approve", call_id)
        assert done.returncode == 0, done.stdout

    def held_for(self, client):
        return [each for each in self.installation.json("pending") if each["client"] == f"token:{client.name}"]


@contextmanager
def serving(installation):
    with ExitStack() as closing:
        served = Served(installation, closing)
        served.configure()
        installation.skill("desk", (SKILLS / "desk.py").read_text())
        yield served


def messages(response):
    """Those of a JSON body or of an event stream, as they come."""
    if response.headers["content-type"] == "application/json":
        yield json.loads(response.read())
    else:
        yield from (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))


class Mcp:
    """Raw JSON-RPC over HTTP, from a client that declares elicitation."""

    def __init__(self, http, era):
        self.http, self.era = http, era
        self.headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": era}
        self.about = {"clientInfo": {"name": "cli", "version": "1"}, "capabilities": {"elicitation": {"form": {}}}}
        self._ids = itertools.count(1)
        if era != STATELESS:
            hello = self.post("initialize", protocolVersion=era, **self.about)
            self.headers["Mcp-Session-Id"] = hello.headers["Mcp-Session-Id"]
            self.notify("notifications/initialized")

    def build(self, method, **params):
        headers = dict(self.headers)
        if self.era == STATELESS:
            about = {"protocolVersion": self.era, "clientCapabilities": self.about["capabilities"]}
            params["_meta"] = params.get("_meta", {}) | {f"io.modelcontextprotocol/{key}": about[key] for key in about}
            name = params.get("name") or params.get("uri")
            headers |= {"Mcp-Method": method, **({"Mcp-Name": name} if name else {})}
        self.last_id = next(self._ids)
        return {"json": {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}, "headers": headers}

    def post(self, method, **params):
        return self.http.post("/mcp", **self.build(method, **params))

    def notify(self, method, **params):
        body = {"jsonrpc": "2.0", "method": method, "params": params}
        assert self.http.post("/mcp", json=body, headers=self.headers).status_code == 202

    def call(self, tool, **arguments):
        *before, last = messages(self.post("tools/call", name=tool, arguments=arguments))
        assert not any("id" in each for each in before), "the server sent a request"
        return Result(last["result"])

    @contextmanager
    def listening(self, uri):
        if self.era == STATELESS:
            wanted = {"toolsListChanged": True, "resourceSubscriptions": [uri]}
            opening = self.http.stream("POST", "/mcp", **self.build("subscriptions/listen", notifications=wanted))
        else:
            self.post("resources/subscribe", uri=uri)
            opening = self.http.stream("GET", "/mcp", headers=self.headers)
        with opening as response:
            assert response.status_code == 200
            yield messages(response)


@contextmanager
def unanswered(http, path, **request):
    """Send a POST, and hang up when the block ends."""
    built = http.build_request("POST", path, **request)
    head = b"".join(b"%b: %b\r\n" % each for each in built.headers.raw)
    with socket.create_connection((built.url.host, built.url.port)) as connection:
        connection.sendall(b"POST %b HTTP/1.1\r\n%b\r\n%b" % (path.encode(), head, built.content))
        yield connection


@contextmanager
def relay(url, *, header=b"", tls=None):
    """A proxy on loopback, which can add a header or end TLS as a tunnel does. Yields its port."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", httpx2.URL(url).port)) as inner:
                outer = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                with outer:
                    while data := (source := select.select([outer, inner], [], [])[0][0]).recv(1 << 16):
                        if source is inner:
                            outer.sendall(data)
                        else:
                            inner.sendall(re.sub(rb"^[A-Z]+ \S+ HTTP/1.1\r\n", lambda line: line[0] + header, data))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
