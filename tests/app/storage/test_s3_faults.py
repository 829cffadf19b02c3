"""S3 throttles, breaks a download off, reads an upload slowly, or has no such bucket. The server is the test's own."""

import io
import re
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skulens.storage import StorageError, s3

CONTENT = bytes(range(256)) * 8_192


@pytest.fixture
def server(monkeypatch):
    """It answers each request by calling its `answer` with the handler."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            server.requests.append(self.headers)
            server.answer(self)

        do_HEAD = do_PUT = do_GET

        def reply(self, status, body=b"", *, sent=None, **headers):
            self.send_response(status)
            fixed = {"ETag": '"1"', "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT", "Content-Length": len(body)}
            for name, value in (fixed | headers).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body[:sent])
            self.close_connection = sent is not None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "tests")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def error(code):
    return f"<Error><Code>{code}</Code></Error>".encode()


def test_slow_down_is_waited_out(server):
    server.answer = lambda request: request.reply(
        *((503, error("SlowDown")) if len(server.requests) < 7 else (200, b"x"))
    )
    assert s3.S3Store("s3://tests").read("a") == b"x"


def test_a_download_goes_on_from_where_it_broke_off(server):
    def answer(request):
        start = int(re.search(r"\d+", request.headers.get("Range", "0"))[0])
        where = {"Content_Range": f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}"} if start else {}
        request.reply(206 if start else 200, CONTENT[start:], sent=300_000, **where)

    server.answer = answer
    assert s3.S3Store("s3://tests").read("a") == CONTENT
    assert ["Range" in headers for headers in server.requests].count(False) == 1


def test_an_upload_may_take_longer_than_the_read_timeout(server, monkeypatch):
    def answer(request):
        time.sleep(0.5)
        request.rfile.read(int(request.headers["Content-Length"]))
        request.reply(200)

    server.answer = answer
    monkeypatch.setattr(s3, "_SILENCE", timedelta(seconds=0.2))
    s3.S3Store("s3://tests").put("a", io.BytesIO(CONTENT))
    assert len(server.requests) == 1


def test_a_missing_bucket_is_an_outage_and_no_lost_file(server):
    server.answer = lambda request: request.reply(404, error("NoSuchBucket"))
    store = s3.S3Store("s3://tests")
    for call in (store.read, store.exists, store.is_intact):
        with pytest.raises(StorageError):
            call("a")
