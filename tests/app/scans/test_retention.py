from datetime import timedelta

from sqlalchemy import func, select

from skulens.core.database import now
from skulens.core.settings import Settings
from skulens.maintenance.backups import back_up, restore
from skulens.maintenance.doctor import check_installation
from skulens.scans.retention import clear_expired
from skulens.scans.tables import ItemEmbeddingRow
from skulens.server.app import create_app
from skulens.server.bootstrap import prepare
from skulens.storage import open_store
from tests.support.api import ADMIN_KEY, InProcess, bearer, ok, problem
from tests.support.jobs import stored
from tests.support.scans import reread, scan, skus, stock, url


def silent(*_):
    pass


def photos(settings):
    return [name for name in stored(settings) if name.startswith("scans/")]


def test_photos_are_cleared_after_their_days_unless_confirmed_and_the_counts_stay(api, db, settings):
    def clear(after):
        clear_expired(db, open_store(settings), days=30, time=now() + timedelta(days=after))

    stock(api, "AB")
    found, confirmed = scan(api, "AAB"), scan(api, "B")
    ok(api.post(url(confirmed) + "/confirm"))
    clear(29.5)
    assert (reread(api, found), len(photos(settings))) == (found, 2)
    clear(30.1)
    assert reread(api, found) == found | {"photos": [found["photos"][0] | {"cleared": True}]}
    with db.read() as session:
        assert (session.scalar(select(func.count(ItemEmbeddingRow.item_id))), len(photos(settings))) == (1, 1)
    problem(api.get(url(found) + "/photos/0"), 404, "photo_cleared")
    problem(api.get(url(found, 0) + "/lookalikes"), 404, "photo_cleared")
    problem(api.post(url(found) + "/confirm"), 409, "photo_cleared")
    problem(api.post(url(found) + "/items", json={"box": [495, 30, 20, 220]}), 409, "photo_cleared")
    ok(api.post(url(found) + "/items", json={"box": [495, 30, 20, 220], "sku": "A"}), 201)
    ok(api.patch(url(found, 0), json={"sku": "B"}))
    assert skus(reread(api, found)) == "BABA"

    ok(api.patch(url(confirmed, 0), json={"sku": "A"}))  # its days now start anew
    clear(29)
    assert api.get(url(confirmed) + "/photos/0").status_code == 200
    clear(31)
    assert photos(settings) == []


def test_backups_and_the_doctor_cover_scans(api, db, settings, tmp_path):
    def faults():
        return check_installation(settings, clear=True, deep=True, progress=silent).faults

    stock(api, "AB")
    found = scan(api, "A B", store="Oslo")
    assert (faults(), back_up(settings, tmp_path / "backup", silent).faults) == ([], [])
    new = Settings(data_dir=tmp_path / "new", admin_key=ADMIN_KEY)
    assert restore(new, tmp_path / "backup", silent).faults == []
    prepare(new)
    with InProcess(create_app(new), headers=bearer(ADMIN_KEY)) as restored:
        assert reread(restored, found) == found
        assert restored.get(url(found) + "/photos/0").content == api.get(url(found) + "/photos/0").content
        assert scan(restored, "B")["id"] != found["id"]

    (name,) = photos(settings)
    open_store(settings).put_path(name, tmp_path / "backup/backup.json")
    assert f"{found['id']} is damaged" in faults()[0]
    open_store(settings).delete(name)
    assert f"{found['id']} is missing" in faults()[0]
    # A photo that is about to be cleared may go while a backup or the doctor is at work.
    clear_expired(db, open_store(settings), days=1, time=now())
    assert (faults(), back_up(settings, tmp_path / "later", silent).faults) == ([], [])
