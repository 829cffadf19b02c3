"""The client against one real served process."""

import io
import os
import re
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pytest

from skulens_client import Block, Client, Conflict, Forbidden, InvalidRequest, NotFound, Retry, Unauthorized
from tests.support.api import ADMIN_KEY
from tests.support.gateway import LOSE, gateway
from tests.support.pictures import encoded
from tests.support.scans import PACKS, shelf
from tests.support.service import serving

pytestmark = pytest.mark.filterwarnings("error::skulens_client.IgnoredParameterWarning")

ROOT = Path(__file__).parents[2]
PICTURE, BOXES = shelf("AAB")
PHOTO = encoded(PICTURE)


@pytest.fixture(scope="module")
def client(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("client"), ready=False) as api, Client(str(api.base_url), ADMIN_KEY) as client:
        assert client.wait_until_ready().model == "resnet18"
        for code in "ABC":
            client.references.add(code, encoded(PACKS[code]), name=f"Pack {code}", kind="packshot")
        yield client


def facings(scan):
    return {count.sku: count.facings for count in scan.counts}


def test_the_readmes_five_lines_go_from_a_photo_to_counts(client, tmp_path):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert len(program.splitlines()) == 5
    (tmp_path / "demo").mkdir()
    shelf("AAAB", "BCCC")[0].save(tmp_path / "demo/shelf.jpg", quality=92)
    key = client.request("POST", "/v1/keys", json={"name": "my-scanner", "role": "lookup"})["key"]
    variables = os.environ | {"SKULENS_URL": client.url, "SKULENS_KEY": key}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=variables, text=True)
    assert sorted(printed.splitlines()) == ["A Pack A 3", "B Pack B 2", "C Pack C 3"]


def test_lookups_and_the_detector(client):
    good, bad = client.lookup([encoded(PACKS["B"]), ("notes.txt", b"text")], k=2, details=True).results
    assert (good.match.sku, good.match.labels, len(good.matches)) == ("B", {}, 2)
    assert (bad.filename, bad.match, bad.error.code) == ("notes.txt", None, "unsupported_image")
    boxed = client.lookup(io.BytesIO(PHOTO), boxes=np.array(BOXES, np.float32))
    assert [(result.box, result.matches[0].sku) for result in boxed.results] == list(zip(BOXES, "AAB", strict=True))
    found = client.detect(PHOTO, min_score=0.05)
    assert (found.width, found.height) == PICTURE.size
    assert found.boxes


def test_the_catalogue(client):
    code = "00/7 ø.%"
    assert client.skus.put(code, "Jam", barcodes="036000291452", labels={"brand": "Nora"}).barcodes == ["036000291452"]
    changed = client.skus.update(code, new_sku="jam", active=False)
    assert (changed.sku, changed.active, changed.labels) == ("jam", False, {"brand": "Nora"})
    (added,) = client.references.add("jam", picture := encoded(PACKS["D"]), group="visit")
    client.references.update(added.id, kind="store")
    assert [(each.kind, each.group) for each in client.skus.get("jam").references] == [("store", "visit")]
    assert client.references.image(added.id) == picture
    client.references.delete(added.id)
    assert [(each.sku, each.reference_count) for each in client.skus.list("jam")] == [("jam", 0)]

    client.assortments.put("a/b", ["A", "B"])
    assert client.assortments.update("a/b", add="jam", remove=["A"]) == client.assortments.get("a/b")
    assert [each.sku for each in client.skus.list(assortment="a/b")] == ["B", "jam"]
    assert ("a/b", 2) in [(each.name, each.sku_count) for each in client.assortments.list()]
    client.assortments.delete("a/b")
    client.skus.delete("jam")
    with pytest.raises(NotFound, match="sku_not_found"):
        client.skus.get("jam")


def test_a_scan_is_read_corrected_and_deleted(client):
    scan = client.scans.wait(client.scan(PHOTO, boxes=BOXES, store="Bergen", wait=False).id, details=True)
    assert (facings(scan), scan.counts[0].labels) == ({"A": 2, "B": 1}, {})
    assert client.scans.get(scan.id).to_json() == client.request("GET", f"/v1/scans/{scan.id}")
    assert client.scans.photo(scan.id, size=64).startswith(b"\xff\xd8")
    first, second, third = (item.id for item in scan.items)
    assert facings(client.scans.correct(scan.id, first, sku=None)) == {"A": 1, "B": 1}
    client.scans.remove_item(scan.id, third)
    assert client.scans.add_item(scan.id, BOXES[2]).sku == "B"
    assert client.scans.move_item(scan.id, second, (186, 31, 149, 219)).box == [186, 31, 149, 219]
    assert client.scans.confirm(scan.id).confirmed_at
    assert client.planograms.from_scan("As found", scan.id).facings == 3
    with pytest.raises(Conflict, match="scan_not_retryable"):
        client.scans.retry(scan.id)
    client.scans.delete(scan.id)
    assert list(client.scans.list(store="Bergen")) == []


def test_planograms_compliance_and_reports(client):
    client.planograms.upload("bay", b"shelf,sku,facings\n1,A,2\n")
    blocks = [*client.planograms.get("bay").rows[0], Block(sku="C")]
    assert client.planograms.put("bay", [blocks], version=1).facings == 3
    client.shelves.put("Oslo", "Bay 1", planogram="bay")
    assert [each.shelf for each in client.shelves.list(store="Oslo", planogram="bay")] == ["Bay 1"]
    taken_at = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
    scan = client.scan(PHOTO, boxes=BOXES, store="Oslo", shelf="Bay 1", taken_at=taken_at)
    assert [position.sku for position in client.scans.compliance(scan.id).positions] == ["A", "A", "C"]
    day = {"start": date(2026, 1, 31), "end": "2026-01-31"}
    assert [(each.id, each.taken_at) for each in client.scans.list(shelf="Bay 1", **day)] == [(scan.id, taken_at)]

    share = client.reports.share(store="Oslo", interval="day", **day)
    assert (share.start, share.total) == (date(2026, 1, 31), 2)
    assert [(row.group, row.facings) for row in share.rows()] == [("A", 2), ("B", 1)]
    paged = client.reports.share(limit=1, **day)
    assert list(paged.rows()) == list(paged.rows()) == list(share.rows())
    assert [row.state for row in client.reports.availability(sku="A", details=True, **day).rows()] == ["present"]
    assert [row.sku for row in client.reports.misplaced(**day).rows()] == ["B"]
    assert [row.store for row in client.reports.compliance(**day).rows()] == ["Oslo"]
    assert [row.scan for row in client.reports.shelves(**day).rows()] == [scan.id]
    client.shelves.delete("Oslo", "Bay 1")
    client.planograms.delete("bay")
    assert "bay" not in [each.name for each in client.planograms.list()]


def test_a_lost_answer_makes_no_second_scan_item_picture_or_job(client):
    table = "sku,name\n" + "".join(f"bulk-{number},Bulk\n" for number in range(101))
    with gateway(upstream=client.url) as lossy, Client(lossy.url, ADMIN_KEY, retry=Retry(backoff=0)) as remote:

        def losing(method, *arguments, **options):
            lossy.script.append(LOSE)
            return method(*arguments, **options)

        scan = losing(remote.scan, io.BytesIO(PHOTO), boxes=BOXES[:2], store="Tromsø")
        losing(remote.scans.add_item, scan.id, BOXES[2], sku="B")
        losing(remote.references.add, "E", encoded(PACKS["E"]), name="Pack E")
        job = losing(remote.imports.create, table.encode())
    assert [request.method for request in lossy.requests].count("POST") == 8
    assert [(each.id, each.facings) for each in client.scans.list(store="Tromsø")] == [(scan.id, 3)]
    assert client.skus.get("E").reference_count == 1
    assert [each.id for each in client.jobs.list(kind="import", state="succeeded")] == [job.id]
    assert len(list(client.skus.list("bulk"))) == job.result["skus"] == 101  # more than the first page


def test_an_export_is_waited_for_saved_and_deleted(client, tmp_path):
    job = client.exports.create()
    client.jobs.download(job.id, "export", tmp_path / "catalogue.zip")
    assert len(zipfile.ZipFile(tmp_path / "catalogue.zip").namelist()) >= 4
    assert client.jobs.log(job.id) == client.read(f"/v1/jobs/{job.id}/log").decode()
    assert client.jobs.cancel(job.id) == client.jobs.get(job.id)
    with pytest.raises(Conflict, match="job_not_retryable"):
        client.jobs.retry(job.id)
    client.jobs.delete(job.id)
    with pytest.raises(NotFound, match="job_not_found"):
        client.jobs.wait(job.id)


def test_models_and_a_job_of_any_kind(client):
    assert [model.id for model in client.models.list() if model.active] == [client.models.get("resnet18").id]
    assert {model.task for model in client.models.list("detection")} == {"detection"}
    with pytest.raises(Conflict):
        client.models.delete("resnet18")
    with pytest.raises(NotFound, match="model_not_found"):
        client.models.activate("model_999")
    with pytest.raises(InvalidRequest, match="broken_zip"):
        client.models.upload(b"text", name="Mine")
    job = client.jobs.create("calibrate", wait=False)
    assert client.jobs.cancel(job.id).kind == "calibrate"


def test_a_key_is_needed_and_has_a_role(client):
    key = client.request("POST", "/v1/keys", json={"name": "till", "role": "lookup"})["key"]
    with Client(client.url, key) as till, pytest.raises(Forbidden):
        till.imports.create(bytes(2**23))  # refused before it has all been sent
    with Client(client.url) as nobody, pytest.raises(Unauthorized, match="missing_key"):
        nobody.skus.get("A")
