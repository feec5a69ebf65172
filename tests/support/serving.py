"""The application behind a test client, a real server on loopback, and a receiver for webhooks."""

import email.policy
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from advice_ledger.records import RECORD_TYPES
from advice_ledger.web.app import create_app
from advice_ledger.web.server import Server, listen


def client_for(ledger, *, base_url="http://localhost", **options):
    return TestClient(create_app(ledger, **options), base_url=base_url, follow_redirects=False)


def routes_of(client):
    """Return every route of the application, by its method and path."""
    routes = iter_route_contexts(client.app.routes)
    return {(method, each.path): each for each in routes for method in each.methods - {"HEAD"}}


def bearer(token):
    return {"Authorization": f"Bearer {token.secret}"}


def as_batch(*records):
    return {
        kind.value: [each.to_dict() for each in records if isinstance(each, record_type)]
        for kind, record_type in RECORD_TYPES.items()
    }


def problem(response):
    """Return an error's (status, code), once it is known to be an RFC 9457 problem."""
    body = response.json()
    assert response.headers["content-type"] == "application/problem+json"
    assert body["status"] == response.status_code
    assert body["title"]
    assert body["detail"]
    return response.status_code, body["code"]


def eventually(look):
    deadline = time.monotonic() + 30
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@contextmanager
def serving(ledger, *, regrade_every=0, log_requests=False, **options):
    """Yield the address of a server that runs in a thread."""
    server = Server(create_app(ledger, **options), regrade_every=regrade_every, log_requests=log_requests)
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            yield address
        finally:
            server.should_exit = True
            thread.join()


class _Inbox(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if len(body) < int(self.headers["Content-Length"]):
            return  # its sender was killed, and no real server would pass that on
        self.server.received.append((self.path, self.headers, body))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status is not None:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            if self.server.retry_after:
                self.send_header("Retry-After", self.server.retry_after)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving():
    """Yield a receiver that answers with its `statuses` in turn and then 204. `None` hangs up."""
    with HTTPServer(("127.0.0.1", 0), _Inbox) as receiver:
        receiver.received, receiver.statuses, receiver.retry_after = [], [], None
        receiver.url = f"http://127.0.0.1:{receiver.server_port}/hook?team=1"
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


class _Mailbox:
    def __init__(self):
        self.received, self.replies = [], []

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        if self.replies:
            return self.replies.pop(0)
        self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def receiving_mail():
    """Yield the mailbox of an SMTP server that wants a password, and gives its `replies` before it accepts any."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    mailbox = _Mailbox()
    mailbox.url = f"mailto://ana:hunter2@127.0.0.1:{port}?from=ledger@example.com&to=ops@example.com"
    server = Controller(
        mailbox,
        hostname="127.0.0.1",
        port=port,
        server_hostname="localhost",
        auth_require_tls=False,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"hunter2", handled=False),
    )
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()
