"""One key does its worst, and the service holds no more for it than it should. benchmarks/fairness.py has the times."""

import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from PIL import Image

from skulens.core import limits
from tests.support.api import ADMIN_KEY, bearer, files, ok
from tests.support.pictures import crop, encoded
from tests.support.service import COMMAND, free_port, serving, wait_for

MB = 2**20


@pytest.fixture(scope="module")
def api(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("fairness")) as api:
        ok(api.patch("/v1/calibration", json={"automatic": False}))
        api.register("a", crop(0))
        yield api


@pytest.fixture(scope="module")
def heavy(api):
    """The path of a reference that is a PNG of 8 MB."""
    noise = np.random.default_rng(0).integers(0, 256, (1_700, 1_650, 3), np.uint8)
    return "/v1/references/" + api.register("b", encoded(Image.fromarray(noise), compress_level=1))[0]["id"]


@pytest.fixture
def open_request(api):
    """Sends the start of a request, and leaves its connection open until the test ends."""

    def open_request(line, *headers, body=b""):
        connection = connections.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        connection.settimeout(30)
        connection.connect(("127.0.0.1", api.base_url.port))
        with suppress(ConnectionError):
            connection.sendall("\r\n".join([f"{line} HTTP/1.1", "Host: tests", *headers, "", ""]).encode() + body)
        return connection

    with ExitStack() as connections:
        yield open_request


def authorisation(api):
    return f"Authorization: Bearer {api.new_key('lookup')['key']}"


def growth(api, work):
    """Return the most memory that the service has gained at any time during `work`."""
    before, peak, done = api.process.memory_info().rss, 0, threading.Event()
    with ThreadPoolExecutor(1) as thread:
        (working := thread.submit(work)).add_done_callback(lambda _: done.set())
        while not done.wait(0.01):
            peak = max(peak, api.process.memory_info().rss)
        working.result()
    return max(peak, api.process.memory_info().rss) - before


def test_large_boxes_on_a_huge_jpeg_are_decoded_at_the_scale_that_they_need(api):
    photo = encoded(Image.new("L", (12_000, 10_000), 128), "JPEG")
    boxes = json.dumps([[0, 0, 12_000, 10_000]] * 16)
    assert growth(api, lambda: api.lookup(photo, boxes=boxes)) < 150 * MB  # at full scale it has 480 MB


def test_many_thumbnails_at_once_take_turns(api, heavy):
    def fetch_all():
        with ThreadPoolExecutor(30) as clients:
            assert {each.status_code for each in clients.map(api.get, [heavy + "/thumbnail"] * 30)} == {200}

    assert growth(api, fetch_all) < 150 * MB


def test_downloads_that_are_left_unread_hold_little(api, heavy, open_request):
    key, count = authorisation(api), 40

    def leave_unread():
        connections = [open_request(f"GET {heavy}/image", key) for _ in range(count)]
        assert {each.recv(12) for each in connections} == {b"HTTP/1.1 200"}

    assert growth(api, leave_unread) < count * 2 * MB
    assert api.best(crop(0)) == "a"


def test_bodies_that_are_only_declared_keep_nobody_out(api, open_request):
    headers = "Content-Type: multipart/form-data; boundary=b", f"Content-Length: {limits.UPLOAD_BYTES}"
    for key in (authorisation(api), authorisation(api)):
        connection = open_request("POST /v1/lookup", key, *headers, "Expect: 100-continue", body=b"--b\r\n")
        assert connection.recv(12) == b"HTTP/1.1 100"  # so it has been admitted
    ok(api.post("/v1/lookup", files=files(crop(0)), headers=bearer(api.new_key("lookup")["key"])))


def test_a_huge_header_is_refused_before_it_has_been_read(api, open_request):
    def send():
        with suppress(ConnectionError):
            assert open_request("GET /healthz", "X-Long: " + "x" * 61 * MB).recv(12) in (b"HTTP/1.1 400", b"")

    assert growth(api, send) < 20 * MB
    ok(api.get("/healthz", headers={"X-Long": "x" * 30_000}))


def test_memory_is_given_back_after_a_burst(tmp_path, bundle):
    photo = encoded(Image.new("RGB", (2_000, 2_000), "grey"))
    with serving(tmp_path) as api:  # a new one, as a heap that other tests have grown would hide the burst
        api.register("a", crop(0))
        api.lookup(crop(0))
        before = api.process.memory_info().rss
        with ThreadPoolExecutor(16) as clients:
            list(clients.map(lambda _: api.lookup(photo), range(32)))
        wait_for(lambda: api.process.memory_info().rss < before + 180 * MB, seconds=40)  # untrimmed, it keeps 370 MB


def test_a_second_serve_on_the_same_data_folder_is_refused_and_names_the_first(api):
    environment = api.environment | {"SKULENS_ADMIN_KEY": "another-key-that-would-revoke-the-first"}
    command = [*COMMAND, "serve", "--port", str(free_port())]
    second = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)
    assert (second.returncode, f"already, at {api.base_url}." in second.stderr) == (1, True), second.stderr
    ok(api.get("/v1/skus", headers=bearer(ADMIN_KEY)))
