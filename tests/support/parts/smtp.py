"""A real aiosmtpd server that keeps what it is sent."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.parts.process import LOOPBACK, free_port


class Mailbox:
    """Refuses recipients named `nobody`, and hangs up without a reply after a message whose subject is `hang up`."""

    def __init__(self):
        self.port = free_port()
        self.envelopes = []

    @property
    def messages(self):
        return [email.message_from_bytes(e.original_content, policy=email.policy.default) for e in self.envelopes]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        if self.messages[-1]["Subject"] == "hang up":
            server.transport.abort()
        return "250 Queued"


@contextmanager
def smtp_server(*, login=None, starttls=None, tls=None):
    """Yields a `Mailbox`. `login` is (user, password); `starttls` and `tls` are server-side SSL contexts."""

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login.decode(), given.password.decode()) == login, handled=False)

    mailbox = Mailbox()
    options = {"authenticator": check, "auth_required": True, "auth_require_tls": bool(starttls)} if login else {}
    controller = Controller(
        mailbox,
        LOOPBACK,
        mailbox.port,
        server_hostname="tests",
        ready_timeout=60,
        ssl_context=tls,
        tls_context=starttls,
        **options,
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
