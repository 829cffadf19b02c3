import json

import pytest

from skulens.database import Table
from skulens.maintenance.backups import back_up, restore
from skulens.maintenance.copying import TABLES
from skulens.problems import SetupError
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from skulens.settings import Settings
from skulens.storage import open_store, picture_name
from skulens_training.progress import silent
from tests.support.api import ADMIN_KEY, InProcess, bearer, ok
from tests.support.databases import on_sqlite
from tests.support.jobs import linear_bundle, photos, png, stored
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
    "review/crops",
]


def answers(api):
    crops = [png(sku, 20) for sku in "abcz"]
    return [api.lookup(*crops), api.lookup(*crops, assortment="kiosk"), *(ok(api.get(f"/v1/{each}")) for each in LISTS)]


def elsewhere(tmp_path, **urls):
    return Settings(data_dir=tmp_path / "new", cache_dir=tmp_path / "cache", admin_key=ADMIN_KEY, **urls)


def test_every_table_is_copied():
    assert set(TABLES) == set(Table.metadata.tables.values())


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

    assert back_up(settings, tmp_path / "kopi ø", silent) == (10, 80, 82, [])
    urls = {} if settings.database_url else {"database_url": "new_database", "storage_url": "new_bucket"}
    new = elsewhere(tmp_path, **{name: request.getfixturevalue(fixture)() for name, fixture in urls.items()})
    assert restore(new, tmp_path / "kopi ø", silent) == (10, 80, 82, [])
    prepare(new)
    with InProcess(create_app(new), headers=bearer(ADMIN_KEY)) as restored:
        assert answers(restored) == before
        assert restored.get("/v1/references/ref_1/image", headers=bearer(key)).content == png("a", 0)
        assert int(restored.register("k", png("k", 0))[0]["id"][4:]) > int(last[4:])


@on_sqlite
def test_a_second_backup_updates_the_first_and_one_cut_short_leaves_it_whole(api, settings, tmp_path):
    def stop(stage, _):
        if stage == "Copying files":
            raise KeyboardInterrupt

    folder, (old,) = tmp_path / "backup", api.register("a", packshot(0))
    back_up(settings, folder, silent)
    api.delete("/v1/skus/a")
    (new,) = api.register("b", packshot(1))
    with pytest.raises(KeyboardInterrupt):
        back_up(settings, folder, stop)
    restore(first := elsewhere(tmp_path), folder, silent)
    assert stored(first) == [picture_name(old["sha256"])]
    back_up(settings, folder, silent)
    assert [path.name for path in folder.glob("files/*/*")] == [new["sha256"]]
    assert len(list(folder.glob("*.sqlite*"))) == 1


@on_sqlite
def test_a_running_service_takes_up_a_restore_and_keeps_its_key(api, settings, tmp_path):
    api.register("a", packshot(0))
    back_up(settings, tmp_path / "backup", silent)
    prepare(new := Settings(data_dir=tmp_path / "new", admin_key="a-key-of-its-own-for-it"))
    with InProcess(create_app(new), headers=bearer("a-key-of-its-own-for-it")) as other:
        assert other.best(packshot(0)) is None
        restore(new, tmp_path / "backup", silent)
        assert other.best(packshot(0)) == "a"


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
        ("files/*/*", lambda content: content[::-1], "missing or damaged"),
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
