import io
import json
import os

import pytest
from sqlalchemy import delete

from skulens.core.database import Table, now
from skulens.core.problems import SetupError
from skulens.core.settings import Settings
from skulens.history.service import delete_changes_before
from skulens.maintenance.backups import back_up, restore
from skulens.maintenance.table_copy import owned_tables
from skulens.registry.tables import ActiveModelRow, ModelRow
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from skulens.storage import open_store, picture_name
from skulens.vision.detector import BUILT_IN_ID
from skulens_training.engine.progress import silent
from tests.support.api import ADMIN_KEY, InProcess, bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.history import changes, undo
from tests.support.imports import send
from tests.support.jobs import TRAIN, linear_bundle, photos, png, stored, upload
from tests.support.pictures import packshot

LISTS = [
    "skus",
    "skus?q=name of c",
    "assortments/kiosk",
    "keys",
    "models",
    "datasets",
    "jobs",
    "calibration",
    "changes",
    "review/crops",
]


def answers(api):
    crops = [png(sku, 20) for sku in "abcz"]
    return [api.lookup(*crops), api.lookup(*crops, assortment="kiosk"), *(ok(api.get(f"/v1/{each}")) for each in LISTS)]


def elsewhere(tmp_path, **urls):
    return Settings(data_dir=tmp_path / "new", cache_dir=tmp_path / "cache", admin_key=ADMIN_KEY, **urls)


def test_every_table_is_copied():
    assert set(owned_tables()) == set(Table.metadata.tables.values())


def test_restored_to_the_other_kind_of_installation_it_answers_the_same(api, worker, settings, tmp_path, request):
    worker.activate(worker.add_model(linear_bundle()))
    worker.add_dataset("shelves", photos())
    for sku in "abcdefghijk":
        last = api.register(sku, *(png(sku, view) for view in range(8)))[-1]["id"]
    ok(api.delete("/v1/skus/k"), 204)
    ok(api.put("/v1/assortments/kiosk", json={"skus": ["b", "c"]}), 201)
    ok(api.patch("/v1/review", json={"limit": 10}))
    assert worker.result(api.post("/v1/jobs", json={"kind": "calibrate"}))["level"] == "fitted"
    key, before = api.new_key("lookup")["key"], answers(api)

    assert back_up(settings, tmp_path / "kopi ø", silent) == (10, 80, 90, [], [])
    urls = {} if settings.database_url else {"database_url": "new_database", "storage_url": "new_bucket"}
    new = elsewhere(tmp_path, **{name: request.getfixturevalue(fixture)() for name, fixture in urls.items()})
    assert restore(new, tmp_path / "kopi ø", silent) == (10, 80, 90, [], [])
    prepare(new)
    with InProcess(create_app(new), headers=bearer(ADMIN_KEY)) as restored:
        assert answers(restored) == before
        assert restored.get("/v1/references/ref_1/image", headers=bearer(key)).content == png("a", 0)
        assert int(restored.register("z", png("z", 0))[0]["id"][4:]) > int(last[4:])
        ok(undo(restored, changes(restored, sku="k")[0]["id"]))
        assert restored.best(png("k", 0)) == "k"


@on_sqlite
def test_a_second_backup_updates_the_first_and_one_cut_short_leaves_it_whole(api, db, settings, tmp_path):
    def stop(stage, _):
        if stage == "Copying files":
            raise KeyboardInterrupt

    folder, (old,) = tmp_path / "backup", api.register("a", packshot(0))
    back_up(settings, folder, silent)
    api.delete("/v1/skus/a")
    delete_changes_before(db, now())
    (new,) = api.register("b", packshot(1))
    with pytest.raises(KeyboardInterrupt):
        back_up(settings, folder, stop)
    restore(first := elsewhere(tmp_path), folder, silent)
    assert stored(first) == [picture_name(old["sha256"])]
    back_up(settings, folder, silent)
    assert [path.name for path in folder.glob("files/*/*")] == [new["sha256"]]
    assert len(list(folder.glob("*.sqlite*"))) == 1


@on_sqlite
def test_a_running_service_takes_up_a_restore_and_keeps_its_key(api, db, settings, tmp_path):
    api.register("a", packshot(0))
    with db.write() as session:  # as in a release that had no detector
        for row in (ActiveModelRow, ModelRow):
            session.execute(delete(row).filter_by(task="detection"))
    back_up(settings, tmp_path / "backup", silent)
    prepare(new := Settings(data_dir=tmp_path / "new", admin_key="a-key-of-its-own-for-it"))
    with InProcess(create_app(new), headers=bearer("a-key-of-its-own-for-it")) as other:
        assert other.best(packshot(0)) is None
        restore(new, tmp_path / "backup", silent)
        assert other.best(packshot(0)) == "a"
        assert ok(other.get(f"/v1/models/{BUILT_IN_ID}"))["active"]


@on_sqlite
def test_nothing_is_overwritten(api, settings, tmp_path):
    api.register("a", packshot(0))
    back_up(settings, tmp_path / "backup", silent)
    with pytest.raises(SetupError, match="has SKUs"):
        restore(settings, tmp_path / "backup", silent)
    with pytest.raises(SetupError, match="other things"):
        back_up(settings, tmp_path, silent)
    with pytest.raises(SetupError, match="inside the file store"):
        back_up(settings, settings.storage_dir / "backup", silent)
    (tmp_path / "new").mkdir()
    with pytest.raises(SetupError, match="database is empty"):
        back_up(elsewhere(tmp_path), tmp_path / "backup", silent)


@on_sqlite
@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("*.sqlite", lambda content: content[:-4096], "missing or damaged"),
        ("backup.json", lambda content: content[:20], "not a finished backup"),
        ("backup.json", lambda content: json.dumps({"format": 2}).encode(), "Upgrade"),
    ],
)
def test_a_damaged_backup_restores_nothing(api, settings, tmp_path, file, change, cause):
    api.register("a", packshot(0))
    back_up(settings, tmp_path / "backup", silent)
    (path,) = (tmp_path / "backup").glob(file)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(SetupError, match=cause):
        restore(new := elsewhere(tmp_path), tmp_path / "backup", silent)
    prepare(new)
    with InProcess(
        create_app(new.model_copy(update={"cache_dir": settings.cache_dir})), headers=bearer(ADMIN_KEY)
    ) as other:
        assert other.codes() == []


@on_sqlite
def test_a_file_that_the_store_has_lost_is_reported(api, settings, tmp_path):
    open_store(settings).delete(name := picture_name(api.register("a", packshot(0))[0]["sha256"]))
    assert back_up(settings, tmp_path / "backup", silent).missing == [name]


DAMAGE = pytest.mark.parametrize(
    "damage",
    [lambda content: content[:500], lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:]],
    ids=["cut short", "one bit flipped"],
)


def contents(settings):
    return {name: open_store(settings).read(name) for name in stored(settings)}


@pytest.fixture
def every_kind(api, worker, settings):
    """Two pictures, a dataset, a model, weights and a job's output, by their names in the store."""
    api.register("a", packshot(0), packshot(1))
    worker.add_dataset("shelves", photos())
    worker.add_model(linear_bundle())
    ok(upload(api, "/v1/weights", bytes(range(256)) * 4), 201)
    worker.result(api.post("/v1/exports"))
    assert len(stored(settings)) == 6
    return contents(settings)


@DAMAGE
def test_a_damaged_file_never_replaces_a_good_copy(every_kind, settings, tmp_path, damage):
    back_up(settings, tmp_path / "backup", silent)
    for path in (tmp_path / "backup").glob("files/**/*"):
        os.utime(path, (1e9, 1e9))  # the backup is from long ago
    for name, content in every_kind.items():
        open_store(settings).put(name, io.BytesIO(damage(content)))
    faults = back_up(settings, tmp_path / "backup", silent).faults
    assert [sum(name in fault and "keeps its earlier" in fault for fault in faults) for name in every_kind] == [1] * 6
    assert restore(new := elsewhere(tmp_path), tmp_path / "backup", silent).faults == []
    assert contents(new) == every_kind


@on_sqlite
@DAMAGE
def test_a_first_backup_leaves_out_what_fails_its_own_checksum(every_kind, settings, tmp_path, damage):
    checked = [name for name in every_kind if not name.startswith("jobs/")]
    for name in checked:
        open_store(settings).put(name, io.BytesIO(damage(every_kind[name])))
    result = back_up(settings, tmp_path / "backup", silent)
    assert (result.files, ["has no good copy" in fault for fault in result.faults]) == (1, [True] * 5)


@on_sqlite
@DAMAGE
def test_damage_in_a_backup_costs_only_that_file_and_the_next_backup_mends_it(every_kind, settings, tmp_path, damage):
    back_up(settings, folder := tmp_path / "backup", silent)
    for i, (name, content) in enumerate(every_kind.items()):
        (folder / "files" / name).write_bytes(damage(content))
        result = restore(new := elsewhere(tmp_path / str(i)), folder, silent)
        assert (result.references, result.files, [name in fault for fault in result.faults]) == (2, 5, [True])
        assert contents(new) | {name: content} == every_kind != contents(new)
        assert back_up(settings, folder, silent).faults == []
        assert (folder / "files" / name).read_bytes() == content


@pytest.mark.parametrize("way", ["upload", "import"])
def test_a_damaged_picture_is_not_passed_on_and_sending_it_again_repairs_it(api, worker, settings, way):
    name = picture_name(api.register("a", packshot(0))[0]["sha256"])
    open_store(settings).put(name, io.BytesIO(packshot(1)))
    problem(api.get("/v1/references/ref_1/image"), 404, "file_lost")
    assert worker.result(api.post("/v1/exports"))["problem_count"] == 1
    worker.failure(api.post(f"/v1/models/{worker.add_model(linear_bundle())}/activate"), "picture_lost")
    if way == "upload":
        api.register("a", packshot(0))
    else:
        worker.result(send(api, {"a/1.png": packshot(0)}))
    assert api.get("/v1/references/ref_1/image").content == packshot(0)


@on_sqlite
def test_a_jobs_damaged_snapshot_stops_neither_a_backup_nor_a_restore(api, settings, tmp_path):
    for sku in "abcd":
        api.register(sku, *(png(sku, view) for view in range(3)))
    ok(api.post("/v1/jobs", json=TRAIN | {"dataset": "catalogue"}), 202)
    back_up(settings, folder := tmp_path / "backup", silent)
    for snapshot in (*settings.storage_dir.glob("uploads/*"), *folder.glob("files/uploads/*")):
        snapshot.write_bytes(snapshot.read_bytes()[:100])
    restored = restore(elsewhere(tmp_path), folder, silent)
    assert (restored.files, len(restored.faults), len(back_up(settings, folder, silent).faults)) == (12, 1, 1)
