import pytest
from aiosmtpd.smtp import SMTP

from builtin_skills.mail.skill import log_in, preview_mail, send_mail
from skillsyncd import ToolError
from skillsyncd.authoring.host import Host, hosted_by
from tests.support.parts.made_up_names import Certificate, resolve_to_loopback
from tests.support.parts.smtp import smtp_server

HOST = "smtp.example.test"


def account(server, **settings):
    return hosted_by(Host(settings={"server": server, "sender": "Ada Lovelace <ada@example.test>", **settings}))


@pytest.fixture(autouse=True)
def _names(monkeypatch):
    resolve_to_loopback(monkeypatch)


@pytest.fixture
def mailbox():
    with smtp_server() as mailbox, account(f"127.0.0.1:{mailbox.port}"):
        yield mailbox


def test_what_is_sent_is_what_the_preview_showed(mailbox):
    body = "Grüße 漢\n.\n.hidden\nFrom here\n" + "long " * 400 + "end"
    mail = (['"Babbage, Charles" <cb@Example.test>, zoe@bücher.test'], "Café at 9 ☕", body, ["Zoë <al@example.test>"])
    shown = preview_mail(*mail)
    assert mailbox.envelopes == []
    assert shown.text == (
        'From: Ada Lovelace <ada@example.test>\nTo: "Babbage, Charles" <cb@example.test>, zoe@xn--bcher-kva.test\n'
        f"Cc: Zoë <al@example.test>\nSubject: Café at 9 ☕\n\n{body}"
    )
    assert shown.scope == "al@example.test, cb@example.test, zoe@xn--bcher-kva.test"
    send_mail(*mail)
    [envelope], [message] = mailbox.envelopes, mailbox.messages
    assert ", ".join(sorted(envelope.rcpt_tos)) == shown.scope
    assert envelope.original_content.isascii()
    heading = "\n".join(f"{name}: {message[name]}" for name in ("From", "To", "Cc", "Subject"))
    assert f"{heading}\n\n" + "\n".join(message.get_content().splitlines()) == shown.text
    assert message["Date"]
    assert message["Message-ID"].endswith("@example.test>")


def test_an_address_may_have_letters_beyond_ascii(mailbox):
    send_mail(["zoë@example.test"], "Hi", "Hi")
    assert mailbox.envelopes[0].rcpt_tos == ["zoë@example.test"]


@pytest.mark.parametrize(
    ("to", "subject"),
    [
        (["a@example.test"], "Hi\r\nBcc: b@example.test"),
        (["a@example.test"], "=?utf-8?q?Hi=0ABcc:_b@example.test?="),
        (["a@example.test\nBcc: b@example.test"], "Hi"),
        (["=?utf-8?q?A=0ABcc:_b@example.test?= <a@example.test>"], "Hi"),
        (["a@example.test b@example.test"], "Hi"),
        (["Charles"], "Hi"),
        (["a@"], "Hi"),
        ([""], "Hi"),
        ([], "Hi"),
    ],
)
def test_a_bad_address_or_subject_is_refused_before_the_user_is_asked(mailbox, to, subject):
    with pytest.raises(ToolError) as caught:
        preview_mail(to, subject, "Hi")
    assert caught.value.code == "invalid_arguments"


def test_if_one_recipient_is_refused_nobody_gets_the_mail(mailbox):
    with pytest.raises(ToolError, match=r"nobody@example.test \(550 No such user\). Nothing was sent"):
        send_mail(["a@example.test", "nobody@example.test"], "Hi", "Hi")
    assert mailbox.envelopes == []


def test_a_mail_that_was_not_confirmed_is_not_marked_retryable(mailbox):
    with pytest.raises(ToolError, match="may have been sent") as caught:
        send_mail(["a@example.test"], "hang up", "Hi")
    assert caught.value.code == "tool_error"


@pytest.mark.parametrize(
    ("command", "reply", "code"),
    [
        ("AUTH", "454 4.7.0 Temporary authentication failure", "unavailable"),
        ("AUTH", "534 5.7.9 Use an app password", "tool_error"),
        ("DATA", "554 5.7.1 Over the daily limit", "tool_error"),
    ],
)
def test_a_refusal_is_passed_on_in_the_servers_words(tmp_path, monkeypatch, command, reply, code):
    async def refuse(server, argument):
        await server.push(reply)

    certificate = Certificate(tmp_path, HOST)
    certificate.trust(monkeypatch)
    monkeypatch.setenv("MAIL_PASSWORD", "secret")
    monkeypatch.setattr(SMTP, f"smtp_{command}", refuse)
    with (
        smtp_server(login=("ada@example.test", "secret"), starttls=certificate.context) as mailbox,
        account(f"{HOST}:{mailbox.port}", MAIL_PASSWORD=True),
        pytest.raises(ToolError) as caught,
    ):
        send_mail(["a@example.test"], "Hi", "Hi")
    assert f"({reply})" in str(caught.value) and caught.value.code == code


def test_a_server_that_is_down_is_retryable():
    with smtp_server() as gone:
        pass
    with account(f"127.0.0.1:{gone.port}"), pytest.raises(ToolError) as caught:
        send_mail(["a@example.test"], "Hi", "Hi")
    assert caught.value.code == "unavailable"


def test_nothing_goes_to_another_machine_without_tls(mailbox):
    with account(f"{HOST}:{mailbox.port}"), pytest.raises(ToolError, match="no encryption"):
        send_mail(["a@example.test"], "Hi", "Hi")
    assert mailbox.envelopes == []


@pytest.mark.filterwarnings("ignore:Requiring AUTH")  # aiosmtpd does not count implicit TLS as TLS
@pytest.mark.parametrize(("mode", "scheme", "password"), [("starttls", "", "secret"), ("tls", "smtps://", "gehëim")])
def test_logging_in_needs_a_trusted_certificate_and_the_right_password(tmp_path, monkeypatch, mode, scheme, password):
    certificate = Certificate(tmp_path, HOST)
    monkeypatch.setenv("MAIL_PASSWORD", password + "?")
    with (
        smtp_server(login=("ada@example.test", password), **{mode: certificate.context}) as mailbox,
        account(f"{scheme}{HOST}:{mailbox.port}", MAIL_PASSWORD=True),
    ):
        with pytest.raises(ToolError, match="not trusted"):
            log_in()
        certificate.trust(monkeypatch)
        with pytest.raises(ToolError, match="skillsyncd setup mail"):
            log_in()
        monkeypatch.setenv("MAIL_PASSWORD", password)
        send_mail(["a@example.test"], "Hi", "Hi")
    assert len(mailbox.envelopes) == 1


def test_setup_notices_a_server_that_wants_a_login(tmp_path, monkeypatch):
    certificate = Certificate(tmp_path, HOST)
    certificate.trust(monkeypatch)
    with (
        smtp_server(login=("ada", "secret"), starttls=certificate.context) as mailbox,
        account(f"{HOST}:{mailbox.port}"),
        pytest.raises(ToolError, match="Authentication required"),
    ):
        log_in()
