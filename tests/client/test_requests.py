"""Retries, errors, paging, uploads and downloads, against a service that fails as it is told to."""

import gzip
import io
import os
import pickle
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

import skulens_client
from skulens_client import (
    Client,
    ConnectionFailed,
    IgnoredParameterWarning,
    Retry,
    SkulensError,
    Unavailable,
    UnexpectedResponse,
)
from tests.support.gateway import DROP, Reply, problem

OK = Reply({"ok": True})
BAD_GATEWAY = Reply(b"<html>", 502)
MAY_HAVE_BEEN_DONE = [DROP, Reply({"ok": True}, cut=True), BAD_GATEWAY, problem(503, "database_unavailable")]


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, so that nothing else takes it, but not listening
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize("route", ["GET /v1/skus", "POST /v1/lookup", "PUT /v1/skus/a", "POST /v1/keys"])
def test_a_request_that_is_safe_to_repeat_outlasts_every_fault(answering, route):
    client, requests = answering(*MAY_HAVE_BEEN_DONE, OK)
    assert client.request(*route.split()) == {"ok": True}
    assert len(requests) == 5


@pytest.mark.parametrize("route", ["PATCH /v1/skus/a", "DELETE /v1/skus/a", "PUT /v1/planograms/a"])
def test_a_write_that_may_have_been_done_is_not_repeated(answering, route):
    client, requests = answering(*MAY_HAVE_BEEN_DONE, OK)
    for sent, code in enumerate(["no_answer", "no_answer", "unexpected_response", "database_unavailable"], 1):
        with pytest.raises(SkulensError) as raised:
            client.request(*route.split())
        assert (raised.value.code, len(requests)) == (code, sent)


def test_any_write_is_repeated_if_it_was_turned_away(answering):
    refusals = [problem(429, "rate_limited"), problem(503, "busy"), problem(503, "model_loading"), Reply(b"", 429)]
    client, requests = answering(*refusals, OK)
    assert client.request("PATCH", "/v1/skus/a") == {"ok": True}
    assert [request.headers["Idempotency-Key"] for request in requests] == [None] * 5


def test_retries_share_an_idempotency_key_and_calls_do_not(answering):
    client, requests = answering(DROP, OK)
    for key in (None, None, "mine"):
        client.request("POST", "/v1/jobs", idempotency_key=key)
    first, retried, second, third = (request.headers["Idempotency-Key"] for request in requests)
    assert first == retried != second
    assert third == "mine"
    with pytest.raises(ValueError, match="does not honour"):
        client.request("PATCH", "/v1/skus/a", idempotency_key="mine")


def test_pauses_double_with_jitter_up_to_a_limit(answering, clock):
    client, requests = answering(problem(503, "busy"), retry=Retry(retries=8))
    with pytest.raises(Unavailable):
        client.request("GET", "/v1/skus")
    assert len(requests) == 9
    shares = [pause / longest for pause, longest in zip(clock.pauses, [0.5, 1, 2, 4, 8, 16, 30, 30], strict=True)]
    assert all(0.5 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


def test_retry_after_is_honoured_as_seconds_or_a_date_and_nonsense_is_passed_over(answering, clock):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    client, _ = answering(*(problem(429, "busy", asked) for asked in (7, date, "soon", "nan")), OK)
    client.request("GET", "/v1/skus")
    seconds, dated, *unreadable = clock.pauses
    assert 7 <= seconds <= 7.7
    assert 60 <= dated <= 110
    assert max(unreadable) <= 4


@pytest.mark.parametrize(
    ("status", "code", "retry_after", "error"),
    [
        (401, "invalid_key", None, "Unauthorized"),
        (403, "forbidden", None, "Forbidden"),
        (404, "sku_not_found", None, "NotFound"),
        (409, "sku_exists", None, "Conflict"),
        (412, "changed_since", None, "Conflict"),
        (410, "a_later_code", None, "ApiError"),
        (413, "too_many_images", None, "InvalidRequest"),
        (422, "invalid_request", None, "InvalidRequest"),
        (429, "rate_limited", 121, "Unavailable"),
        (500, "internal_error", None, "ApiError"),
        (503, "disk_full", 30, "Unavailable"),
    ],
)
def test_a_refusal_that_will_not_pass_soon_is_raised_at_once(answering, status, code, retry_after, error):
    client, requests = answering(problem(status, code, retry_after))
    with pytest.raises(SkulensError) as raised:
        client.skus.get("a")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert type(copy) is getattr(skulens_client, error)
    assert (copy.status, copy.code, copy.retry_after, len(requests)) == (status, code, retry_after, 1)
    assert str(copy) == f"Because of {code}. ({code})"


@pytest.mark.parametrize(
    "answer",
    [
        Reply(b"<html>"),
        Reply(b"{", headers={"Content-Type": "application/json"}),
        Reply({"title": "No code"}, 400, {"Content-Type": "application/problem+json"}),
        Reply(b"", 307, {"Location": "/elsewhere"}),
    ],
)
def test_an_answer_that_is_not_from_skulens_is_named_as_such(answering, answer):
    client, requests = answering(answer)
    with pytest.raises(UnexpectedResponse, match=f"answered {answer.status}"):
        client.skus.get("a")
    assert len(requests) == 1


@pytest.mark.parametrize(("retry", "pauses"), [(Retry(), 5), (Retry(connect=False), 0)])
def test_a_write_that_was_never_sent_is_retried(clock, closed_port, retry, pauses):
    with Client(closed_port, retry=retry) as client, pytest.raises(ConnectionFailed) as raised:
        client.skus.delete("a")
    assert (raised.value.code, len(clock.pauses)) == ("unreachable", pauses)


def test_a_request_that_was_sent_once_is_never_reported_as_unsent(clock):
    def die(request):
        raise httpx.ConnectError("refused") if clock.pauses else httpx.ReadError("reset")

    with pytest.raises(ConnectionFailed) as raised:
        Client(transport=httpx.MockTransport(die)).scan(b"photo")
    assert raised.value.code == "no_answer"


def test_every_kind_of_file_is_sent_whole_again_and_left_open(answering, tmp_path):
    large = os.urandom(2**20 + 1)
    (tmp_path / "large.jpg").write_bytes(large)
    (small := tmp_path / os.fsdecode(b"small\xff.jpg")).write_bytes(b"<small>")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(b"<unpacked>"))
    written = io.BytesIO()
    written.write(b"<written>")
    reader, writer = os.pipe()
    os.write(writer, b"<piped>")
    os.close(writer)
    client, requests = answering(DROP, OK)
    with gzip.open(tmp_path / "packed.gz") as packed, os.fdopen(reader, "rb") as pipe:
        images = [str(tmp_path / "large.jpg"), small, b"<bytes>", ("named.png", written), packed, pipe]
        client.request("POST", "/v1/lookup", files={"images": iter(images)})
        assert not any(file.closed for file in (written, packed, pipe))
    first, again = (request.body for request in requests)
    assert first == again
    expected = [large, b"<small>", b"<bytes>", b"<written>", b"<unpacked>", b"<piped>"]
    assert all(b"\r\n\r\n%b\r\n--" % content in again for content in expected)
    assert all(f'filename="{name}"'.encode() in again for name in ("large.jpg", "small\ufffd.jpg", "named.png"))


@pytest.mark.parametrize(
    ("images", "error"), [("no-such.jpg", FileNotFoundError), (io.StringIO("text"), TypeError), ([7], TypeError)]
)
def test_what_is_no_file_is_refused_before_anything_is_sent(answering, images, error):
    client, requests = answering(OK)
    with pytest.raises(error):
        client.lookup(images)
    assert requests == []


def test_a_page_is_fetched_only_when_it_is_needed(answering):
    pages = [{"items": [1, 2], "next": "b"}, {"items": [], "next": "c"}, {"items": [3], "next": None}]
    client, requests = answering(*map(Reply, pages))
    items = client.paginate("/v1/skus?q=tea", params={"assortment": None})
    assert requests == []
    assert (next(items), next(items), len(requests)) == (1, 2, 1)
    assert list(items) == [3]
    queries = [request.path.removeprefix("/v1/skus?q=tea&") for request in requests]
    assert queries == ["limit=100", "limit=1000&cursor=b", "limit=1000&cursor=c"]


def test_a_download_starts_again_and_never_leaves_half_a_file(answering, tmp_path):
    (target := tmp_path / "model.zip").write_bytes(b"older")
    half = Reply(b"0123456789", cut=True)
    client, _ = answering(half, half, half, Reply(b"0123456789"), retry=Retry(retries=1))
    with pytest.raises(ConnectionFailed):
        client.models.download("a", target)
    assert (list(tmp_path.iterdir()), target.read_bytes()) == ([target], b"older")
    reported = []
    client.download("/v1/models/a/bundle", target, progress=lambda *bytes_: reported.append(bytes_))
    assert (list(tmp_path.iterdir()), target.read_bytes(), reported[-1]) == ([target], b"0123456789", (10, 10))


def test_compressed_json_is_asked_for_and_read(answering):
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    client, requests = answering(Reply(gzip.compress(b"[1]"), headers=headers))
    assert client.request("GET", "/v1/skus") == [1]
    assert "gzip" in requests[0].headers["Accept-Encoding"]


def test_ignored_parameters_give_a_warning_at_the_callers_line(answering):
    client, _ = answering(
        Reply({"items": [], "next": None}, headers={"Skulens-Ignored-Parameters": "lable, a%2C%C3%B8"})
    )
    with pytest.warns(IgnoredParameterWarning, match="GET /v1/skus .*'lable'") as caught:
        list(client.skus.list())
    assert [(each.message.names, each.filename) for each in caught] == [(("lable", "a,ø"), __file__)]


def test_fields_and_values_of_a_later_service_are_kept(answering):
    result = {"filename": "a", "box": None, "status": "novel", "matches": [], "text": "500 g"}
    answer = {"model": "m", "calibrated": True, "results": [result], "cascade": {"small": 1}}
    client, _ = answering(Reply(answer))
    found = client.lookup(b"crop")
    assert (found.results[0].status, found.results[0].match, found.results[0].text) == ("novel", None, "500 g")
    assert found.to_json() == answer


def test_the_address_and_the_key_come_from_the_environment_and_no_proxy_is_used_for_loopback(
    answering, closed_port, monkeypatch
):
    other, requests = answering(OK)
    for name, value in {
        "SKULENS_URL": f"{other.url}/under/",
        "SKULENS_KEY": "secret\n",
        "http_proxy": closed_port,
    }.items():
        monkeypatch.setenv(name, value)
    with Client() as client:
        client.skus.delete("../a b")
        assert "secret" not in repr(client)
        with pytest.raises(ValueError, match="start with a slash"):
            client.request("GET", f"http://{closed_port}/v1/skus")
    assert [(each.path, each.headers["Authorization"]) for each in requests] == [
        ("/under/v1/skus/%2E%2E%2Fa%20b", "Bearer secret")
    ]


@pytest.mark.parametrize("options", [{"url": "ftp://127.0.0.1"}, {"url": "127.0.0.1:port"}, {"key": "nøkkel"}])
def test_a_bad_address_or_key_is_refused_at_once(options):
    with pytest.raises(ValueError, match=r"is not a URL|no key has"):
        Client(**options)
