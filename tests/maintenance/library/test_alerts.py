"""Alerts, as a real webhook receiver and a real mail server get them."""

import email.policy
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.maintenance.library.kit import add, append, elog, init, page, write


@pytest.fixture(autouse=True)
def _library(scratch, site):
    init()
    add("items", site.serves(page()))


@pytest.fixture
def hook(site, monkeypatch):
    append("library.toml", '[alerts.webhook]\nurl_env = "HOOK"\n')
    monkeypatch.setenv("HOOK", f"{site.url}/s3cret")
    return site.posts


class Mailbox(list):
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


def mail_to(port, settings='to = "me@example.com"\nsecurity = "none"'):
    append(
        "library.toml", f'[alerts.email]\nfrom = "elog@example.com"\nhost = "127.0.0.1"\nport = {port}\n{settings}\n'
    )


@pytest.fixture
def mail_server():
    def start(*settings, **options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = Controller(
            mailbox := Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost", **options
        )
        server.start()
        stack.callback(server.stop)
        mail_to(port, *settings)
        return mailbox

    with ExitStack() as stack:
        yield start


def test_a_webhook_gets_each_change_once(site, hook):
    site.serves(page(), 503, 503, page(size="em"), page(), page())
    for status in (0, 3, 3, 1, 0, 0):
        elog("monitor", status=status)
    assert [post["text"] for post in hook] == [
        "items: failure, the site is down (was well)",
        "items: failure, the wrapper is broken (was down)",
        "items: success, by the basic scan (was broken)",
    ]
    (alert,) = hook[0]["alerts"]
    assert (hook[0]["format"], alert["kind"], alert["details"]) == (1, "wrapper", [f"{site.url}: HTTP 503"])
    assert [alert["data"][key] for key in ("wrapper", "status", "state", "previous")] == [
        "items",
        "failure",
        "down",
        "well",
    ]


def test_a_run_sends_one_message_whose_text_has_no_words_of_a_page(site, hook):
    add("other", site.serves("<h1>Access denied @channel</h1>"))
    elog("monitor", status=3)
    (post,) = hook
    assert len(post["alerts"]) == 2
    assert "@channel" in post["alerts"][0]["details"][0] and "@channel" not in post["text"]


def test_mail_holds_the_details(site, mail_server):
    mailbox = mail_server()
    site.serves("<h1>Geschlossen für heute: under maintenance</h1>")
    elog("monitor", status=3)
    (message,) = mailbox
    assert (message["To"], message["Subject"]) == ("me@example.com", "[elog] items: failure, the site is down")
    assert "Geschlossen für heute" in message.get_content()


def test_an_alert_waits_for_a_channel_that_fails_and_the_other_gets_it_once(site, hook, mail_server):
    mailbox, site.hook_status = mail_server(), 500
    site.serves(404, page())
    output = elog("monitor", status=1)
    assert "the alert by webhook was not sent: HTTP 500" in output and "s3cret" not in output
    site.hook_status = 200
    elog("monitor")
    assert [alert["data"]["state"] for alert in hook[0]["alerts"]] == ["gone", "well"]
    assert [message.get_content().count("items:") for message in mailbox] == [1, 1]


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
def test_a_login_takes_its_password_from_the_environment(mail_server, monkeypatch):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"elog", b"right"), handled=False)

    settings = 'to = "me@example.com"\nsecurity = "none"\nuser = "elog"\npassword_env = "PASSWORD"'
    mailbox = mail_server(settings, authenticator=check, auth_required=True, auth_require_tls=False)
    monkeypatch.delenv("PASSWORD", raising=False)
    assert "PASSWORD is not set" in elog("monitor", "--test-alerts", status=1)
    monkeypatch.setenv("PASSWORD", "wrong")
    assert "does not accept the user and the password" in elog("monitor", "--test-alerts", status=1)
    monkeypatch.setenv("PASSWORD", "right")
    assert elog("monitor", "--test-alerts") == "sent a test alert\n"
    assert len(mailbox) == 1


def test_mail_is_not_sent_in_the_clear_by_default(mail_server):
    mailbox = mail_server('to = "me@example.com"')
    assert "lacks STARTTLS" in elog("monitor", "--test-alerts", status=1)
    assert mailbox == []


def test_one_refused_recipient_does_not_make_the_others_get_it_again(mail_server):
    mailbox = mail_server('to = ["me@example.com", "nobody@example.com"]\nsecurity = "none"')
    assert "refused for nobody@example.com" in elog("monitor", "--test-alerts", status=1)
    assert (elog("monitor"), len(mailbox)) == ("", 1)


def test_a_mail_server_that_is_down_is_named(closed_port):
    mail_to(closed_port)
    assert "127.0.0.1: Connection refused" in elog("monitor", "--test-alerts", status=1)


def test_a_damaged_alert_is_set_aside_and_the_rest_are_sent(hook):
    write(".elog/outbox/webhook/00000001.json", "{")
    assert "set aside" in elog("monitor", "--test-alerts", status=1)
    assert [alert["kind"] for alert in hook[0]["alerts"]] == ["test"]


def test_an_alert_from_a_newer_elog_waits(hook):
    file = write(".elog/outbox/webhook/00000001.json", '{"format": 2}')
    assert "upgrade Elog" in elog("monitor", status=1)
    assert Path(file).exists()


def test_a_test_needs_a_channel():
    assert "has neither" in elog("monitor", "--test-alerts", status=2)
