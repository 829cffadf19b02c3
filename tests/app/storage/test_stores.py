import io
import random

import pytest

from skulens.core.problems import SetupError
from skulens.core.settings import Settings
from skulens.server.bootstrap import prepare
from skulens.storage import StorageError, open_store
from tests.support.api import files, problem
from tests.support.jobs import stored
from tests.support.pictures import packshot


@pytest.mark.parametrize("size", [0, 5, 20 * 2**20])
def test_a_file_comes_back_whole(settings, tmp_path, size):
    store, content = open_store(settings), random.Random(0).randbytes(size)
    store.put("a/b", io.BytesIO(b"replaced"))
    store.put("a/b", io.BytesIO(content))
    store.lend("a/b", tmp_path / "lent/b")
    assert (store.stream("a/b")[0], store.read("a/b"), (tmp_path / "lent/b").read_bytes()) == (size, content, content)


def test_deleting_takes_only_what_is_named(settings, tmp_path):
    store = open_store(settings)
    for name in ("jobs/1/report", "jobs/1/saved/x", "jobs/12/report", "uploads/a", "uploads/ab"):
        store.put(name, io.BytesIO(b"x"))
    for _ in range(2):
        store.delete_folder("jobs/1")
        store.delete("uploads/a")
    assert stored(settings) == ["jobs/12/report", "uploads/ab"]
    assert (store.exists("uploads/a"), store.exists("uploads/ab")) == (False, True)
    with pytest.raises(FileNotFoundError):
        store.read("uploads/a")
    with pytest.raises(FileNotFoundError):
        store.lend("uploads/a", tmp_path / "a")


@pytest.mark.parametrize(("url", "secret"), [("s3://no-such-bucket", None), ("s3://tests", "wrong")])
def test_a_wrong_bucket_or_secret_is_named_at_the_start(new_bucket, tmp_path, monkeypatch, url, secret):
    if secret:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    with pytest.raises(SetupError, match="SKULENS_STORAGE_URL"):
        prepare(Settings(data_dir=tmp_path, storage_url=url))


def test_a_store_that_fails_is_503_and_nothing_is_registered(api, monkeypatch):
    def fail(*_):
        raise StorageError("No space left on device")

    monkeypatch.setattr(api.app.state.files, "put", fail)
    problem(
        api.post("/v1/references", data={"sku": "a", "name": "a"}, files=files(packshot(0))), 503, "storage_unavailable"
    )
    assert api.codes() == []
