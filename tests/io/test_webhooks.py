"""Webhooks, against a receiver and a SOCKS 5 proxy on loopback."""

import asyncio
import logging
import os
import socket
import time
from types import SimpleNamespace

import pytest
from webshop.routes import Reply

from elog.io import webhooks
from elog.io.webhooks import DeliveryError, post_json, webhook_url
from tests.io.http.servers import Socks, serving


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Those that were made between tries, without the wait."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    made = []
    monkeypatch.setattr(webhooks, "time", SimpleNamespace(sleep=made.append))
    return made


@pytest.fixture
def hook(webshop):
    """It gives its `replies`, and then 200."""
    own = SimpleNamespace(url=f"{webshop.url}/s3cret", port=int(webshop.url.rpartition(":")[2]), replies=[], got=[])
    webshop.extra["/s3cret"] = lambda request: own.got.append(request) or (own.replies or [Reply()]).pop(0)
    return own


def post(url, timeout=10):
    post_json(webhook_url(url), '{"a": "é"}', timeout)


@pytest.fixture
def socks():
    with serving(Socks) as server:
        yield server


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503])
def test_a_passing_fault_is_tried_again_with_the_same_key(hook, pauses, status):
    hook.replies = [Reply(status=status)] * 2
    post(hook.url)
    assert pauses == [0.5, 2]
    assert [request.body.decode() for request in hook.got] == ['{"a": "é"}'] * 3
    assert len({request.headers["idempotency-key"] for request in hook.got}) == 1


@pytest.mark.parametrize("status", [301, 400, 401, 403, 404, 409, 413, 422, 425])
def test_a_refusal_is_final(hook, status):
    hook.replies = [Reply(status=status, headers={"Retry-After": "1", "Location": "/s3cret"})]
    with pytest.raises(DeliveryError, match=f"^HTTP {status}$"):
        post(hook.url)
    assert len(hook.got) == 1


@pytest.mark.parametrize(("asked", "pause"), [("7", 7), ("0", 0.5), ("-3", 0.5), ("soon", 0.5), (30, 30), (-30, 0.5)])
def test_retry_after_is_honoured_as_seconds_or_as_a_date(hook, pauses, asked, pause):
    if isinstance(asked, int):
        asked = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + asked))
    hook.replies = [Reply(status=429, headers={"Retry-After": asked})]
    post(hook.url)
    assert pauses == [pytest.approx(pause, rel=0.2)]


def test_too_long_a_pause_is_neither_waited_out_nor_cut_short(hook, pauses):
    hook.replies = [Reply(status=503, headers={"Retry-After": "3600"})]
    with pytest.raises(DeliveryError, match="HTTP 503, and the receiver asks for a pause of 3,600 s"):
        post(hook.url)
    assert (pauses, len(hook.got)) == ([], 1)


def test_a_receiver_that_is_down_or_silent_is_tried_three_times(pauses):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{own.getsockname()[1]}/s3cret"
        with pytest.raises(DeliveryError, match=r"^the connection is refused$"):
            post(url)
        own.listen()
        with pytest.raises(DeliveryError, match=r"^no answer in time$"):
            post(url, 0.05)
    assert pauses == [0.5, 2] * 2


def test_it_works_inside_a_running_event_loop_and_logs_no_secret(hook, caplog):
    async def main():
        post(hook.url.replace("//", "//me:p%40ss@") + "\n")

    caplog.set_level(logging.INFO)
    asyncio.run(main())
    assert [request.headers["authorization"] for request in hook.got] == ["Basic bWU6cEBzcw=="]
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("start", "login"), [("socks5://", None), ("socks://", None), ("socks5h://me:p%40ss@", (b"me", b"p@ss"))]
)
def test_it_goes_through_a_socks_proxy_which_resolves_the_name(hook, socks, monkeypatch, start, login):
    monkeypatch.setenv("ALL_PROXY", start + socks.address)
    post(f"http://hook.test:{hook.port}/s3cret")
    assert (socks.asked, len(hook.got)) == ([("hook.test", login)], 1)
    with pytest.raises(DeliveryError, match="the proxy refuses the connection"):
        post(f"http://barred.test:{hook.port}/s3cret")


def test_loopback_and_the_hosts_of_no_proxy_are_reached_directly(hook, socks, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **options: resolve("127.0.0.1", *rest, **options))
    monkeypatch.setenv("ALL_PROXY", f"socks5://{socks.address}")
    monkeypatch.setenv("NO_PROXY", "fd00::/8,::1,10.0.0.0/8,.hook.test")
    post(hook.url)
    post(f"http://our.hook.test:{hook.port}/s3cret")
    assert (socks.asked, len(hook.got)) == ([], 2)


def test_it_goes_through_an_http_proxy(hook, webshop, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", webshop.url.replace("//", "//me:p%40ss@"))
    post("http://hook.test/s3cret")
    (request,) = hook.got
    assert (request.headers["host"], request.headers["proxy-authorization"]) == ("hook.test", "Basic bWU6cEBzcw==")


@pytest.mark.parametrize("proxy", ["socks4://me:hunter2@127.0.0.1:1", "socks5://me:hunter2@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_not_bypassed(monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(DeliveryError, match=r"^the proxy in the environment cannot be used: .* or socks5://$"):
        post("http://hook.test/")


def test_an_accepted_post_is_not_repeated_for_what_its_answer_holds(hook):
    hook.replies = [Reply("not packed", headers={"Content-Encoding": "gzip"})]
    post(hook.url)
    assert len(hook.got) == 1
