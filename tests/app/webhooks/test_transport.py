"""Every request here goes to the test's own receiver, or nowhere."""

import socket
import ssl
import subprocess
import threading

import pytest

from skulens.core import limits
from skulens.core.networks import Networks
from skulens.webhooks import transport
from tests.support.receiver import LOOPBACK, receiving, reply


def post(url, networks=LOOPBACK):
    return transport.post(url, {}, b"{}", Networks.parse(networks))


@pytest.mark.parametrize("host", ["127.0.0.1", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "erp.test", "mapped.test"])
def test_loopback_is_reached_only_where_the_setting_names_it(host, receiver, names):
    names.update({"erp.test": lambda: ["127.0.0.1"], "mapped.test": lambda: ["::ffff:127.0.0.1"]})
    url = f"http://{host}:{receiver.server_port}/hook?a=1"
    refusal = post(url, "public").error
    assert (refusal.code, receiver.take()) == ("address_not_allowed", [])
    assert "127.0.0.1. To allow that, add its network to SKULENS_WEBHOOK_NETWORKS" in refusal.detail
    assert post(url).error is None
    assert [(each.path, each.headers["host"]) for each in receiver.take()] == [("/hook?a=1", url.split("/")[2])]


def test_a_name_is_resolved_once_and_only_its_allowed_addresses_are_tried(receiver, names):
    names["erp.test"] = [["127.0.0.2"], ["127.0.0.2", "127.0.0.1"]].pop  # its second answer differs from its first
    with socket.create_server(("127.0.0.2", receiver.server_port)) as forbidden:
        assert post(f"http://erp.test:{receiver.server_port}").status == 204
        assert post(f"http://erp.test:{receiver.server_port}").error.code == "address_not_allowed"
        forbidden.setblocking(False)
        with pytest.raises(BlockingIOError):
            forbidden.accept()


def test_the_next_address_is_tried_when_one_refuses(receiver, names):
    names["erp.test"] = lambda: ["127.0.0.2", "127.0.0.1"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.2", receiver.server_port))  # ours, and not listening
        assert post(f"http://erp.test:{receiver.server_port}", "127.0.0.0/30").status == 204
        error = post(f"http://127.0.0.2:{receiver.server_port}", "127.0.0.0/30").error
    assert (error.code, error.detail) == ("connection_failed", "No connection could be made (Connection refused).")


def test_no_redirect_is_followed_and_no_proxy_is_used(receiver, monkeypatch):
    with receiving() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        for status in (301, 302, 303, 307, 308):
            receiver.answers["/"] = reply(status, Location=other.url)
            outcome = post(receiver.url)
            assert (outcome.status, outcome.error.code) == (status, "redirected")
        assert (len(receiver.take()), other.take()) == (5, [])


def test_only_the_start_of_an_endless_answer_is_read(receiver):
    def endless(handler):
        reply(500, b"no\x1b[2J\r\n\xff")(handler)
        while True:
            handler.wfile.write(b"x" * 65_536)

    receiver.answers["/"] = endless
    outcome = post(receiver.url)
    assert (outcome.error.code, outcome.response[:10]) == ("refused", "no\ufffd[2J \ufffdxx")
    assert len(outcome.response) <= limits.WEBHOOK_RESPONSE_BYTES
    assert outcome.seconds < limits.WEBHOOK_SECONDS


def test_one_deadline_covers_the_lookup_and_an_answer_that_trickles(receiver, names, monkeypatch):
    monkeypatch.setattr(limits, "WEBHOOK_SECONDS", 0.2)
    ended = threading.Event()

    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not ended.wait(0.01):
            handler.wfile.write(b"x")

    receiver.answers["/"], names["slow.test"] = trickle, lambda: ended.wait(60) * ["127.0.0.1"]
    try:
        assert [post(url).error.code for url in (receiver.url, f"http://slow.test:{receiver.server_port}")] == [
            "timeout"
        ] * 2
    finally:
        ended.set()


def test_a_success_does_not_wait_for_its_body_and_a_broken_body_keeps_its_status(receiver):
    receiver.answers["/ok"] = lambda handler: (reply(200, Content_Length="9")(handler), handler.rfile.read(1))
    receiver.answers["/broken"] = reply(410, b"go", Content_Length="9")
    assert post(f"{receiver.url}/ok").error is None
    outcome = post(f"{receiver.url}/broken")
    assert (outcome.status, outcome.error.code, outcome.response) == (410, "refused", "go")


def test_each_way_of_getting_no_answer_has_its_code(receiver):
    receiver.answers |= {"/silent": lambda handler: None, "/garbled": lambda handler: handler.wfile.write(b"hi\n\n")}
    urls = [f"{receiver.url}/silent", f"{receiver.url}/garbled", "http://unknown.test"]
    assert [post(url).error.code for url in urls] == ["no_response", "no_response", "name_not_resolved"]


def test_a_certificate_must_be_trusted_and_be_for_the_name(names, tmp_path, monkeypatch, request):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=erp.test"
    options = ["-addext", "subjectAltName=DNS:erp.test", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    names["erp.test"] = names["other.test"] = lambda: ["127.0.0.1"]
    request.addfinalizer(transport._tls_context.cache_clear)
    with receiving(tls) as receiver:
        assert "certificate verify failed" in post(f"https://erp.test:{receiver.server_port}").error.detail
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        transport._tls_context.cache_clear()
        assert "Hostname mismatch" in post(f"https://other.test:{receiver.server_port}").error.detail
        assert post(f"https://erp.test:{receiver.server_port}").status == 204
        assert len(receiver.take()) == 1
