"""A web server whose pages a test sets."""

from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from tests.support.parts.http_server import Handler, http_server


@dataclass(frozen=True)
class Reply:
    body: str | bytes = ""
    type: str = "text/html"
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(Handler):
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
        self.body()
        self.do_GET()


@contextmanager
def website(pages=(), tls=None):
    """Yields an `http_server` with `pages`: a path's `Reply`, or a function from the query to one."""
    with http_server(_Handler, tls) as server:
        server.pages = dict(pages)
        yield server
