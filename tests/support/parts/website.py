"""A web server whose pages a test sets."""

import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.parts.process import LOOPBACK


@dataclass(frozen=True)
class Reply:
    body: str | bytes = ""
    type: str = "text/html"
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        url = urlsplit(self.path)
        page = self.server.pages.get(url.path, Reply("Not here", status=404))
        reply = page(dict(parse_qsl(url.query))) if callable(page) else page
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.type, **reply.headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(reply.body.encode() if isinstance(reply.body, str) else reply.body)

    def do_PROPFIND(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def website(pages=(), tls=None):
    """Yields a server with `url`, `port`, the `requests` it got, and `pages`: a path's `Reply`, or a function from the
    query to one. `tls` is a server-side SSL context."""
    with ThreadingHTTPServer((LOOPBACK, 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.pages, server.requests, server.port = dict(pages), [], server.server_address[1]
        server.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{server.port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
