"""What the service stands on goes away and comes back. The service itself is never restarted."""

import errno
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from skulens.core.database import Database
from skulens.core.settings import Settings
from skulens.jobs.claims import ClaimLost, claim_next
from skulens.jobs.schemas import Queue
from skulens.jobs.service import get_job
from skulens.registry.loader import request_export
from skulens.server.bootstrap import prepare
from skulens_worker.runtime import runner
from tests.support.api import ADMIN_KEY, files, ok, problem
from tests.support.pictures import packshot
from tests.support.service import COMMAND, serving, wait_for


def add(api, code, picture):
    return api.post("/v1/references", data={"sku": code, "name": code}, files=files(picture))


def refused(response, code):
    assert int(response.headers["retry-after"]) > 0
    return problem(response, 503, code)


def assert_recovers(api):
    wait_for(lambda: api.get("/readyz").is_success)
    assert api.codes() == ["before"]
    ok(add(api, "after", packshot(1)), 201)
    assert [api.best(packshot(i)) for i in range(2)] == ["before", "after"]
    assert api.get("/v1/references/ref_1/image").content == packshot(0)
    assert "Traceback" not in api.log.read_text()


def test_postgresql_crashes_and_starts_again(tmp_path, bundle, new_database):
    with serving(tmp_path, SKULENS_DATABASE_URL=new_database()) as api:
        api.register("before", packshot(0))
        new_database.server.stop()
        try:
            for response in (
                api.post("/v1/lookup", files=files(packshot(0))),
                add(api, "x", packshot(2)),
                api.get("/readyz"),
            ):
                refused(response, "database_unavailable")
            ok(api.get("/healthz"))
        finally:
            new_database.server.start()
        assert_recovers(api)


@contextmanager
def relay(port):
    """A way to a port on loopback, which drops every connection while its `cut` is set."""

    def pump(source, target):
        with suppress(OSError):
            while (data := source.recv(2**16)) and not cut.is_set():
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        source.close()

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        cut = threading.Event()
        threading.Thread(target=accept, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", cut


def assert_only_files_are_out(api):
    refused(add(api, "x", packshot(2)), "storage_unavailable")
    refused(api.get("/v1/references/ref_1/image"), "storage_unavailable")
    assert api.best(packshot(0)) == "before"


def test_s3_cannot_be_reached(tmp_path, bundle, new_bucket):
    with (
        relay(int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])) as (address, cut),
        serving(tmp_path, SKULENS_STORAGE_URL=new_bucket(), AWS_ENDPOINT_URL=address) as api,
    ):
        api.register("before", packshot(0))
        cut.set()
        assert_only_files_are_out(api)
        cut.clear()
        assert_recovers(api)


def test_the_folder_of_files_goes_away(tmp_path, bundle):
    with serving(tmp_path) as api:
        api.register("before", packshot(0))
        (tmp_path / "data/files").rename(tmp_path / "away")
        assert_only_files_are_out(api)
        (tmp_path / "away").rename(tmp_path / "data/files")
        assert_recovers(api)


def test_the_disk_is_full(tmp_path, bundle):
    """The service gets a small disk in memory, which only it and its children see."""
    (disk := tmp_path / "disk").mkdir()
    mounting = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=16m none "$0" && exec "$@"',
        disk,
    ]
    if subprocess.run(["sh", "-c", '"$@"', "sh", *mounting, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux, and leave to make a namespace")
    with serving(tmp_path, command=[*mounting, *COMMAND], SKULENS_DATA_DIR=str(disk), TMPDIR=str(disk)) as api:
        api.register("before", packshot(0))
        filler = Path(f"/proc/{api.process.pid}/root{disk}/filler")
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            filler.write_bytes(bytes(2**24))
        assert "file store" in refused(add(api, "x", packshot(2)), "disk_full")
        assert "database" in refused(api.put("/v1/skus/x", json={"name": "x"}), "disk_full")
        assert "temporary" in refused(add(api, "x", packshot(2) + bytes(2**21)), "disk_full")
        assert api.best(packshot(0)) == "before"
        filler.unlink()
        assert_recovers(api)


def test_a_running_job_outlasts_a_short_outage_of_the_database(new_database, tmp_path):
    prepare(settings := Settings(data_dir=tmp_path, database_url=new_database(), admin_key=ADMIN_KEY))
    with closing(Database(settings.database)) as db, ThreadPoolExecutor(2) as threads:
        job, claim = request_export(db, "a").id, claim_next(db, Queue.CPU)
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:  # in place of hours of training
            watching = threads.submit(runner._watch, child, claim, threading.Event())
            new_database.server.stop()
            try:
                claim.report(0.5, "Epoch 5")
                claim.log("Epoch 5")
                saving = threads.submit(claim.save, {"checkpoint": "file"})
                assert wait([watching, saving], timeout=2.5).done == set()
            finally:
                new_database.server.start()
            saving.result(60)
            assert claim.succeed({})
        with pytest.raises(ClaimLost):
            watching.result(60)
        assert (get_job(db, job_id=job).state, get_job(db, job_id=job).attempts) == ("succeeded", 1)
