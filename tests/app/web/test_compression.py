import threading

import pytest
from fastapi import FastAPI, Response
from fastapi.testclient import TestClient
from starlette.middleware.gzip import GZipResponder

from skulens.web.compression import CompressJson, accepts_gzip
from skulens.web.downloads import download
from tests.support.api import ok
from tests.support.databases import on_sqlite


@pytest.fixture
def client():
    app = FastAPI()
    app.add_middleware(CompressJson)
    app.state.threads = []

    @app.get("/")
    async def answer(size: int, media_type: str = "application/json", attached: bool = False):
        app.state.threads.append(threading.current_thread())
        if attached:
            return download(size, iter([b"1" * size]), filename="a", media_type=media_type)
        return Response(b"1" * size, media_type=media_type)

    return TestClient(app)


@pytest.mark.parametrize(
    ("query", "encoding"),
    [
        ({}, "gzip"),
        ({"media_type": "application/problem+json"}, "gzip"),
        ({"size": 1_023}, None),
        ({"attached": True}, None),
        *[({"media_type": each}, None) for each in ("image/bmp", "application/zip", "text/csv", "text/plain")],
    ],
)
def test_only_long_json_is_compressed(client, query, encoding):
    query = {"size": 5_000} | query
    response = client.get("/", params=query)
    assert (response.headers.get("content-encoding"), response.content) == (encoding, b"1" * query["size"])
    assert int(response.headers["content-length"]) == response.num_bytes_downloaded


def test_a_large_answer_is_compressed_off_the_event_loop(client, monkeypatch):
    compress = GZipResponder._compress_body

    def noted(*arguments):
        client.app.state.threads.append(threading.current_thread())
        return compress(*arguments)

    monkeypatch.setattr(GZipResponder, "_compress_body", noted)
    client.get("/", params={"size": 2**20})
    loop, compressor = client.app.state.threads
    assert compressor is not loop


@pytest.mark.parametrize("header", ["gzip", "br, GZIP ; q=0.5", "*", "*;q=0, gzip"])
def test_gzip_is_accepted(header):
    assert accepts_gzip(header)


@pytest.mark.parametrize("header", ["", "identity", "br", "gzip;q=0", "*, gzip; q=0.000", "*;q=0"])
def test_gzip_is_refused(header):
    assert not accepts_gzip(header)


@on_sqlite
def test_the_service_compresses_on_request_but_never_a_secret(api):
    created = api.post("/v1/keys", json={"name": "数" * 500, "role": "lookup"})
    assert len(created.content) > 1_024
    assert (created.headers["cache-control"], created.headers.get("content-encoding")) == ("no-store", None)
    packed, plain = (api.get("/v1/keys", headers={"Accept-Encoding": each}) for each in ("gzip", "identity"))
    assert ok(packed) == ok(plain)
    assert (packed.headers["content-encoding"], plain.headers.get("content-encoding")) == ("gzip", None)
    assert packed.headers["vary"] == plain.headers["vary"] == "Accept-Encoding"
    assert api.post("/console/session").headers["cache-control"] == "no-store"
