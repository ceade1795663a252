"""An HTTP server on a loopback port, in a thread of the test's own process."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.parts.process import LOOPBACK


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def log_message(self, *_):
        pass


@contextmanager
def http_server(handler, tls=None):
    """Yields the server, with its `url`, its `port` and a list for its `requests`. `tls` is a server's SSL context."""
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.port = [], server.server_address[1]
        server.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{server.port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
