import io
from datetime import timedelta

import pytest
from sqlalchemy import text

from skulens.core.database import now
from skulens.core.settings import Settings
from skulens.history.service import delete_changes_before
from skulens.maintenance import doctor
from skulens.server.bootstrap import prepare
from skulens.storage import open_store, picture_name
from skulens_training.engine.progress import silent
from tests.support.api import ok
from tests.support.imports import send
from tests.support.jobs import TRAIN, linear_bundle, photos, png, stored
from tests.support.pictures import packshot


def check_installation(settings, clear=True, deep=False):
    return doctor.check_installation(settings, clear=clear, deep=deep, progress=silent)


@pytest.mark.strays
def test_only_what_nothing_names_is_cleared(api, worker, db, settings, monkeypatch):
    worker.add_model(linear_bundle())
    worker.add_dataset("shelves", photos())
    for sku in "abcd":
        api.register(sku, *(png(sku, view) for view in range(6)))
    ok(api.post("/v1/jobs", json=TRAIN | {"dataset": "catalogue"}), 202)  # which needs the pictures as they are now
    ok(api.delete("/v1/skus/a"), 204)
    open_store(settings).put("holiday/photo.jpg", io.BytesIO(b"x"))
    wanted, (deleted,) = stored(settings), api.register("e", packshot(0))
    ok(api.delete("/v1/skus/e"), 204)
    litter = [f"uploads/{'a' * 32}", "jobs/99/report", "models/model_99/a.zip", f"ab/{'a' * 32}.partial"]
    for name in litter:
        open_store(settings).put(name, io.BytesIO(b"x"))

    assert check_installation(settings, clear=False).unnamed == []  # history holds the deleted picture
    delete_changes_before(db, now())
    assert [each.name for each in check_installation(settings, clear=False).unnamed] == [
        picture_name(deleted["sha256"])
    ]
    assert len(stored(settings)) == len(wanted) + len(litter) + 1
    found = check_installation(settings)
    assert (found.faults, found.foreign, stored(settings)) == ([], 1, sorted(wanted + litter))
    monkeypatch.setattr(doctor, "_SETTLED", timedelta(minutes=-1))
    check_installation(settings)
    assert stored(settings) == wanted


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (lambda files, name, _: files.delete(name), "file of ref_1 is missing"),
        (lambda files, name, _: files.put(name, io.BytesIO(b"x")), "file of ref_1 is damaged"),
        (lambda _, __, run: run("DELETE FROM embeddings"), "ref_1 has no sound embedding"),
        (lambda _, __, run: run("DELETE FROM sku_changes"), "'a' is not announced"),
        (lambda _, __, run: run("UPDATE embeddings SET vector = :v", v=bytes(2048)), "does not find ref_1"),
    ],
)
def test_each_fault_is_named_and_then_nothing_is_cleared(api, db, settings, damage, fault):
    def run(statement, **values):
        with db.write() as session:
            session.execute(text(statement), values)

    name = picture_name(api.register("a", packshot(0))[0]["sha256"])
    open_store(settings).put(spare := picture_name("c" * 64), io.BytesIO(b"x"))
    damage(open_store(settings), name, run)
    (found,) = check_installation(settings, deep=True).faults
    assert fault in found
    assert spare in stored(settings)


def test_beside_the_wrong_database_nothing_is_cleared(api, settings, tmp_path):
    api.register("a", packshot(0))
    prepare(wrong := Settings(data_dir=tmp_path / "new", storage_url=settings.storage_url or str(settings.storage_dir)))
    assert (check_installation(wrong).cleared, len(stored(settings))) == (False, 1)


@pytest.mark.parametrize("way", ["upload", "import"])
def test_a_picture_that_is_cleared_just_before_its_row_is_stored_again(api, worker, settings, monkeypatch, way):
    kind, cleared = type(open_store(settings)), []
    api.register("a", packshot(0))
    put = kind.put

    def put_and_clear(self, name, file):
        put(self, name, file)
        if not cleared and not name.startswith("uploads"):
            cleared.extend(check_installation(settings).unnamed)

    monkeypatch.setattr(kind, "put", put_and_clear)
    if way == "upload":
        api.register("b", packshot(1))
    else:
        worker.result(send(api, {"b/1.png": packshot(1)}))
    assert len(cleared) == 1
    assert api.get("/v1/references/ref_2/image").content == packshot(1)
