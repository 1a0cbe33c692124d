"""The plain client: against the real gateway, and against a scripted server for what that will not do."""

import gzip
import hashlib
import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme
from backports import zstd

import pubgate
from pubgate import Client, FetchPolicy, Identity
from servers import Gateway

FIXTURES = Path(__file__).parents[3] / "catalog/tests/fixtures"
ENVELOPE = zstd.decompress((FIXTURES / "vgi.v3-3.2/shop-v1.arrow.zst").read_bytes())
SHA256 = hashlib.sha256(ENVELOPE).hexdigest()
SHOP = Identity("shop", "a b&scope=c+é", 1, "vgi.v3/3.2", scope="everyone")


@pytest.fixture
def scripted():
    """A server that answers from `script`, as (status, headers, body), and keeps each request in `seen`.

    It reads uploads slowly.
    """

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            for _ in range(int(self.headers.get("Content-Length", 0)) >> 20):
                time.sleep(0.03)
                self.rfile.read(1 << 20)
            server.seen.append(self)
            status, headers, body = server.script.pop(0)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.seen, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def problem(status, code, headers=None):
    return status, headers or {}, json.dumps({"code": code, "detail": "do this", "request_id": "r-1"}).encode()


def test_publish_then_fetch_gives_the_same_bytes(stack, tmp_path, store):
    client = Gateway(stack, tmp_path, store).client
    assert (client.descriptor(SHOP), client.fetch(SHOP), client.reply(SHOP)) == (None, None, None)
    first, second = client.publish(SHOP, ENVELOPE), client.publish(SHOP, ENVELOPE)
    assert (first.created, second.created, second.diverged) == (True, False, False)
    assert (first.descriptor.revision, first.descriptor.sha256) == (SHOP.revision, SHA256)
    assert client.descriptor(SHOP) == first.descriptor
    # With `no_cache`, a store signs a new URL, which differs as soon as the second has changed.
    rechecked = client.descriptor(SHOP, no_cache=True)
    assert replace(rechecked, url=first.descriptor.url, expires_at=first.descriptor.expires_at) == first.descriptor
    assert client.download(rechecked) == ENVELOPE
    assert client.fetch(SHOP) == ENVELOPE
    assert SHA256.encode() in client.reply(SHOP)
    assert SHA256.encode() not in client.reply(SHOP, first.descriptor.etag)


def test_a_lease_is_held_renewed_and_passed_on(gateway):
    client = gateway.client
    lease = client.lease(SHOP)
    assert isinstance(client.lease(SHOP, wait=0), pubgate.Busy)
    assert client.renew(SHOP, lease).expires_at >= lease.expires_at
    client.release(SHOP, lease)
    published = client.publish(SHOP, ENVELOPE, lease=client.lease(SHOP, wait=5))
    assert client.lease(SHOP) == published.descriptor


def test_an_invalid_catalog_comes_back_with_findings(gateway):
    with pytest.raises(pubgate.InvalidCatalog) as refused:
        gateway.client.publish(SHOP, ENVELOPE[:-20])
    assert refused.value.code == "invalid_catalog"
    assert refused.value.findings[0].rule


def test_a_rotated_token_file_is_read_again_after_a_401(gateway, tmp_path):
    file = tmp_path / "token"
    file.write_text("stale")
    client = Client(gateway.url, file)
    with pytest.raises(pubgate.Denied):
        client.descriptor(SHOP)
    file.write_bytes(f"\ufeff{gateway.token}\r\n".encode())
    assert client.descriptor(SHOP) is None


def test_a_failing_token_function_is_an_outage_and_a_missing_file_is_not(scripted, tmp_path):
    def failing_once(error):
        errors = [error]

        def get():
            if errors:
                raise errors.pop()
            return "t"

        return get

    with pytest.raises(pubgate.Unavailable, match="sealed"):
        Client(scripted.url, failing_once(OSError("the vault is sealed")), retries=0).descriptor(SHOP)
    for source in (tmp_path / "missing", failing_once(pubgate.Denied("logged out")), lambda: None):
        with pytest.raises(pubgate.Denied):
            Client(scripted.url, source).descriptor(SHOP)
    scripted.script = [problem(404, "not_published")]
    assert Client(scripted.url, failing_once(OSError()), retries=1).descriptor(SHOP) is None


def test_a_hung_token_function_is_an_outage_and_is_called_again(scripted):
    calls, finished = [], threading.Event()

    def get():
        calls.append(None)
        if len(calls) == 1:
            finished.wait(20)
        return "t"

    client = Client(scripted.url, get, retries=0, timeout=1)
    with ThreadPoolExecutor() as pool:
        waiters = [pool.submit(client.descriptor, SHOP) for _ in range(3)]
    for waiter in waiters:
        with pytest.raises(pubgate.Unavailable, match="no token"):
            waiter.result()
    assert len(calls) == 1
    scripted.script = [problem(404, "not_published")]
    assert client.descriptor(SHOP) is None
    finished.set()


def test_a_token_function_sees_its_callers_context_variables(scripted):
    token = ContextVar("token")
    token.set("mine")
    scripted.script = [problem(404, "not_published")]
    Client(scripted.url, token.get).descriptor(SHOP)
    assert scripted.seen[0].headers["Authorization"] == "Bearer mine"


def test_a_private_ca_is_trusted_only_when_given_and_loopback_uses_no_proxy(stack, tmp_path, scripted, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else scripted.url)
    authority, ca, key = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
    config = f'[server.tls]\ncert_file = "{key}"\nkey_file = "{key}"\n[fetch]\nca_file = "{ca}"\n'
    gateway = Gateway(stack, tmp_path, config, ca_file=ca)
    assert gateway.client.publish(SHOP, ENVELOPE).descriptor.url.startswith("https://")
    assert gateway.client.fetch(SHOP) == ENVELOPE
    with pytest.raises(pubgate.Unavailable, match="certificate"):
        Client(gateway.url, gateway.token, retries=0).descriptor(SHOP)


def test_no_log_or_repr_holds_a_token_or_a_signature(gateway, caplog):
    caplog.set_level(logging.DEBUG)
    published = gateway.client.publish(SHOP, ENVELOPE)
    gateway.client.download(published.descriptor)
    gateway.stop()
    with pytest.raises(pubgate.Unavailable) as outage:
        gateway.client.download(published.descriptor)
    shown = f"{caplog.text} {published!r} {gateway.client!r} {outage.value!r}"
    assert "/v1/catalogs" in shown
    assert gateway.token not in shown
    assert published.descriptor.url.split("?")[1] not in shown


def test_retry_after_is_waited_for_unless_it_is_too_long(scripted, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    scripted.script = [(502, {}, b"Bad Gateway"), *(problem(429, "busy", {"Retry-After": s}) for s in (7, 3600))]
    with pytest.raises(pubgate.Unavailable) as busy:
        Client(scripted.url, "t", retries=9).descriptor(SHOP)
    assert ([int(pause) for pause in pauses], busy.value.retry_after) == ([0, 7], 3600)


@pytest.mark.parametrize("status", [200, 404])
def test_another_servers_page_is_not_taken_for_unpublished(scripted, status):
    scripted.script = [(status, {}, b"<h1>Hello</h1>")]
    with pytest.raises(pubgate.InvalidRequest, match="pubgate"):
        Client(scripted.url, "t").descriptor(SHOP)


def test_an_upload_that_keeps_moving_may_outlast_the_timeout(scripted):
    scripted.script = [problem(422, "invalid_catalog")]
    with pytest.raises(pubgate.InvalidCatalog):
        Client(scripted.url, "t", retries=0, timeout=2).publish(SHOP, bytes(100 << 20))


def test_the_lease_is_renewed_during_a_long_build(scripted):
    granted = (201, {}, b'{"lease": "mine", "expires_at": "2020-01-01T00:00:00Z"}')
    scripted.script = [problem(404, "not_published"), granted, granted, (204, {}, b"")]

    def build(_):
        deadline = time.monotonic() + 30
        while len(scripted.seen) < 3 and time.monotonic() < deadline:
            time.sleep(0.05)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Client(scripted.url, "t").answer(lambda: SHOP, build)
    calls = [(request.command, "lease=mine" in request.path) for request in scripted.seen]
    assert calls == [("GET", False), ("POST", False), ("POST", True), ("DELETE", True)]


@pytest.mark.parametrize(("encoding", "pack"), [("identity", bytes), ("zstd", zstd.compress), ("gzip", gzip.compress)])
def test_an_object_is_capped_and_checked_and_gets_no_token(scripted, encoding, pack):
    def follow(stored, sha256=SHA256, **limits):
        scripted.script = [(307, {"Location": "/moved"}, b""), (200, {"Content-Encoding": encoding}, stored)]
        return Client(scripted.url, "t", fetch_policy=FetchPolicy(**limits)).follow(scripted.url, sha256)

    stored = pack(ENVELOPE)
    assert follow(stored, max_stored_bytes=len(stored), max_decoded_bytes=len(ENVELOPE)) == ENVELOPE
    for limits in ({"max_stored_bytes": len(stored) - 1}, {"max_decoded_bytes": len(ENVELOPE) - 1}):
        with pytest.raises(pubgate.TooLarge):
            follow(stored, **limits)
    for damaged in ((stored[:-1], SHA256), (stored, "0" * 64)):
        with pytest.raises(pubgate.ObjectError):
            follow(*damaged)
    assert not any("Authorization" in request.headers for request in scripted.seen)


def test_a_sixth_redirect_is_not_followed(scripted):
    scripted.script = [(302, {"Location": "again"}, b"")] * 7
    with pytest.raises(pubgate.InvalidRequest, match="redirects"):
        Client(scripted.url, "t").follow(scripted.url, SHA256)
    assert len(scripted.seen) == 6


def test_plain_http_is_for_loopback_and_named_hosts():
    policy = FetchPolicy(http_hosts=["MinIO", "cache:81"])
    for url in ("https://a.example/", "http://[::1]/", "http://localhost/", "http://minio:9/", "http://cache:81/"):
        assert policy._admit(url).url == url
    for url in ("http://a.example/", "http://cache:82/", "https://u:p@a.example/", "file:///a"):
        with pytest.raises(pubgate.InvalidRequest):
            policy._admit(url)
