"""`skulens serve` as real processes."""

import socket
import subprocess
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from skulens.core.settings import Settings
from tests.support.api import ADMIN_KEY, ok, sku_url
from tests.support.pictures import packshot
from tests.support.service import COMMAND, gone, serving, wait_for


@pytest.fixture(scope="module")
def api(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("tjeneste-ø"), workers=2) as api:
        wait_for(lambda: api.log.read_text().count("Ready for lookups") == 2)
        yield api


def worker_of(api):
    return next(
        (p for p in api.process.children() if not gone(p) and "skulens_worker.runtime.embedded_worker" in p.cmdline()),
        None,
    )


def test_each_write_is_seen_by_the_next_request_on_every_process(api):
    for i, code in enumerate(["007", "AB/12 x", "a%2Fb", "牛奶"]):
        api.register(code, packshot(i))
        assert {api.best(packshot(i)) for _ in range(8)} == {code}
        ok(api.delete(sku_url(code)), 204)
        assert {api.best(packshot(i)) for _ in range(8)} == {None}


def test_metrics_add_up_over_the_processes_and_name_routes_by_pattern(api):
    def not_found():
        families = text_string_to_metric_families(api.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == "skulens_http_requests_total"]
        return {s.labels["route"]: s.value for s in samples if s.labels["status"] == "404"}

    for i in range(20):
        api.get(f"/v1/skus/missing-{i}")
        api.get(f"/missing-{i}")
    wait_for(lambda: not_found() == {"/v1/skus/{sku}": 20, "other": 20}, 10)
    api.lookup(packshot(0))
    assert 'skulens_crops_total{status="unknown"}' in api.get("/metrics").text


@pytest.mark.parametrize(("key", "length", "status"), [("wrong", 10**8, b"401"), (ADMIN_KEY, 10**9, b"413")])
def test_an_upload_is_refused_before_any_of_it_is_sent(api, key, length, status):
    headers = f"Host: x\r\nAuthorization: Bearer {key}\r\nContent-Length: {length}\r\n"
    headers += "Content-Type: multipart/form-data; boundary=x\r\n"
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=30) as connection:
        connection.sendall(f"POST /v1/references HTTP/1.1\r\n{headers}\r\n".encode())
        assert connection.recv(100).split()[1] == status


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads /proc")
def test_no_api_process_loads_torch(api):
    libraries = [Path(f"/proc/{p.pid}/maps").read_text() for p in [api.process, *api.process.children()]]
    assert sum("libopenvino" in text for text in libraries) == 2
    assert not any("libtorch" in text for text in libraries)


def test_a_worker_that_dies_is_replaced(api):
    first = wait_for(lambda: worker_of(api))
    first.kill()
    wait_for(lambda: worker_of(api) not in (None, first), 30)


def test_a_second_start_on_the_port_says_so_and_leaves_the_key_alone(api, tmp_path):
    database = Settings(data_dir=api.environment["SKULENS_DATA_DIR"]).database
    shared = {"SKULENS_DATA_DIR": str(tmp_path), "SKULENS_DATABASE_URL": database}
    environment = api.environment | shared | {"SKULENS_ADMIN_KEY": "another-admin-key"}
    second = subprocess.run([*COMMAND, "serve", "--port", str(api.base_url.port)], env=environment, capture_output=True)
    (line,) = second.stderr.decode().splitlines()
    assert (second.returncode, "--port" in line) == (1, True)
    ok(api.get("/v1/skus"))


@pytest.mark.parametrize(
    ("stop", "workers", "status"),
    [("terminate", 1, 0), pytest.param("terminate", 2, 0, marks=pytest.mark.large), ("kill", 2, -9)],
)
def test_however_it_is_stopped_nothing_runs_on_and_nothing_is_lost(tmp_path, bundle, stop, workers, status):
    with serving(tmp_path, workers=workers) as api:
        api.register("a", packshot(0))
        children = api.process.children(recursive=True)
        getattr(api.process, stop)()
        assert api.process.wait(60) == status
        wait_for(lambda: all(map(gone, children)), 60)
        assert "Traceback" not in api.log.read_text()
    with serving(tmp_path) as api:
        assert api.best(packshot(0)) == "a"
