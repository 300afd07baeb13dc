"""Small web servers on loopback: image hosts, hook receivers, and a proxy that injects faults."""

import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_HOP_HEADERS = ("connection", "content-length", "content-encoding", "transfer-encoding", "host")


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


@dataclass
class Site:
    """`answer(request)` gives (status, headers, body), or None to drop the connection."""

    answer: object
    url: str = ""
    requests: list = field(default_factory=list)


@contextmanager
def site(answer, authority=None):
    """With a `trustme.CA`, it speaks HTTPS under a certificate of that authority."""
    state = Site(answer)

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(self.command, self.path, headers, body)
            state.requests.append(request)
            if reply := state.answer(request):
                status, headers, body = reply
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"{'https' if authority else 'http'}://127.0.0.1:{server.server_port}"
        if authority:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield state
        finally:
            server.shutdown()


@contextmanager
def proxy(target, authority=None):
    """A site that passes requests on to `target`. Its `answer` may wrap its `forward`."""
    with httpx.Client(base_url=target, timeout=120, headers={"Connection": "close"}) as client:

        def forward(request):
            headers = _end_to_end(request.headers)
            got = client.request(
                request.method, request.path, headers=headers, content=request.body
            )
            return got.status_code, _end_to_end(got.headers), got.content

        with site(forward, authority) as state:
            state.forward = forward
            yield state


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _HOP_HEADERS}
