"""Imports and exports as jobs."""

import csv
import io
import json
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, example, given
from hypothesis import settings as trying
from hypothesis import strategies as st
from PIL import Image

from skulens.catalogue.state import last_change
from skulens.imports.workbook import write_workbook
from skulens.imports.writer import ImportWriter
from skulens.jobs.claims import claim_next
from skulens.jobs.schemas import Queue
from skulens_worker.runtime.attempt import attempt
from skulens_worker.steps import picture_import
from tests.support.api import bearer, ok, problem, sku_url
from tests.support.databases import on_sqlite
from tests.support.imports import faults, planned, send, workbook
from tests.support.jobs import linear_bundle, photos, stored, zipped
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot, with_orientation

TABLE = "Week 52\r\n\r\nSKU;Name;Barcode;Image;Brand\r\n007;Blåbær;036000291452;bilder/a.JPG;Nora\r\n"
TABLE += "008;Te;;bilder/=b.jpg;\r\n"
FILES = {
    "x/skus.csv": TABLE.encode("cp1252"),
    "x/bilder/a.JPG": crop(0),
    "x/bilder/=b.jpg": b"text",
    "__MACOSX/x/._skus.csv": b"\0",
}
COUNTS = ("skus", "new_skus", "changed_skus", "references", "new_references", "problem_count")


def counts(result):
    return [result[name] for name in COUNTS]


def catalogue(api):
    def described(sku):
        references = [[r[name] for name in ("sha256", "filename", "kind", "group")] for r in sku["references"]]
        return [sku[name] for name in ("sku", "name", "barcodes", "labels", "active")], references

    names = [each["name"] for each in ok(api.get("/v1/assortments"))["items"]]
    members = {name: api.codes(assortment=name) for name in names}
    return [described(ok(api.get(sku_url(code)))) for code in api.codes()], members


def test_an_import_can_be_tried_dry_and_repeated(api, worker, db, settings):
    assert counts(worker.result(send(api, FILES, dry_run=True))) == [2, 2, 0, 1, 1, 1]
    assert (api.codes(), stored(settings)) == ([], ["jobs/1/changes", "jobs/1/problems"])
    job = worker.run(send(api, FILES, kind="store"))
    assert counts(job["result"]) == [2, 2, 0, 1, 1, 1]
    (fault,) = job["result"]["problems"]
    assert (fault["file"], fault["table"], fault["row"], "not an image" in fault["detail"]) == (
        "bilder/=b.jpg",
        "x/skus.csv",
        5,
        True,
    )
    listed = api.get(f"/v1/jobs/{job['id']}/problems").content.decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(listed)))[1][:4] == ["bilder/=b.jpg", "x/skus.csv", "", "5"]
    assert (api.best(packshot(0)), api.codes(q="0036000291452"), api.codes(q="BÆR")) == ("007", ["007"], ["007"])

    with db.read() as session:
        before, version = catalogue(api), last_change(session)
    for dry_run in (True, False):
        assert counts(worker.result(send(api, FILES, dry_run=dry_run))) == [2, 0, 0, 1, 0, 1]
    with db.read() as session:
        assert (catalogue(api), last_change(session)) == (before, version)


@on_sqlite
def test_an_import_adds_and_overwrites_and_deletes_nothing(api, worker):
    ok(
        api.put(
            sku_url("1"), json={"name": "Old", "barcodes": ["036000291452"], "labels": {"Brand": "a", "size": "s"}}
        ),
        201,
    )
    ok(api.put("/v1/assortments/north", json={"skus": ["1"]}), 201)
    rows = [
        ["sku", "name", "ean", "brand", "size", "active", "assortment"],
        [1, None, "0036000291452|96385074", "b", None, "no"],
    ]
    result = worker.result(send(api, workbook([*rows, [2, "New", *[None] * 4, "north"]]), "a.xlsx"))
    skus, assortments = catalogue(api)
    assert skus[0][0] == ["1", "Old", ["036000291452", "96385074"], {"Brand": "b", "size": "s"}, False]
    assert (counts(result), assortments) == ([2, 1, 1, 0, 0, 0], {"north": ["1", "2"]})


@on_sqlite
def test_an_import_that_read_nothing_fails_and_keeps_nothing(api, worker, settings):
    for content, cause in [
        ({"notes.txt": b"hello"}, "No row has"),
        ({"a/1.jpg": b"x"}, "not an image"),
        ({}, "no picture"),
    ]:
        assert cause in worker.failure(send(api, content), "nothing_imported")
    worker.failure(send(api, {"../a/1.jpg": crop(0)}), "unsafe_zip")
    problem(send(api, b"", "a.csv"), 422, "nothing_imported")
    problem(send(api, zipped(FILES)[:-50]), 422, "broken_zip")
    problem(send(api, b"sku", "a.csv", encoding="zip"), 422, "invalid_request")
    assert (api.codes(), stored(settings)) == ([], [])


@on_sqlite
def test_columns_are_assigned_by_the_form_and_the_result_says_how_each_was_read(api, worker):
    table = b"Nr,Tekst,Merke\n1,Te,Nora\n"
    result = worker.result(send(api, table, "a.csv", columns=["sku=Nr", "name=Tekst"]))
    assert [each["role"] for each in result["tables"][0]["columns"]] == ["sku", "name", "label"]
    assert ok(api.get("/v1/skus/1"))["name"] == "Te"
    assert "ROLE=HEADING" in send(api, table, "a.csv", columns=["Tekst"]).json()["detail"]


@on_sqlite
def test_coco_boxes_become_store_photos_of_one_group(api, worker):
    shelf = Image.new("RGB", (800, 400), "grey")
    shelf.paste(PACKSHOTS[0], (0, 0))
    shelf.paste(PACKSHOTS[1], (400, 0))
    sideways = encoded(shelf.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=with_orientation(6))
    boxes = [
        (1, 0, [0, 0, 110, 170]),
        (1, 1, [200, 0, 95, 190]),
        (1, 1, [900, 0, 5, 5]),
        (1, 7, [0, 0, 5, 5]),
        (1, 0, [1]),
        (2, 0, [0, 0, 9, 9]),
    ]
    coco = {
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": w, "height": h}
            for i, w, h in [(1, 400, 200), (2, 400, 400), (3, 1, 1)]
        ],
        "categories": [{"id": 0, "name": "007"}, {"id": 1, "name": "Milk", "sku": "008"}],
        "annotations": [{"image_id": image, "category_id": category, "bbox": box} for image, category, box in boxes],
    }
    files = {"annotations/train.json": json.dumps(coco)} | {f"images/{i}.jpg": sideways for i in (1, 2, 3)}
    for new in (2, 0):
        result = worker.result(send(api, files))
        assert (result["new_references"], [each["row"] for each in result["problems"]]) == (new, [3, 4, 5, 6])
    assert "upright" in result["problems"][-1]["detail"]
    assert [api.lookup(packshot(i))[0]["matches"][0]["name"] for i in (0, 1)] == ["007", "Milk"]
    (first,), (second,) = (references for _, references in catalogue(api)[0])
    assert (first[2:], first[2]) == (second[2:], "store")


@on_sqlite
def test_an_import_goes_on_after_a_crash_and_through_a_change_of_model(api, worker, db, settings, monkeypatch):
    other, write, pages = worker.add_model(linear_bundle()), ImportWriter.write_references, []
    embed, embedded = picture_import.embeddings_of, []

    def counted(model, encoder, crops):
        embedded.append(len(crops))
        return embed(model, encoder, crops)

    def eventful(self, basis, page, embeddings):
        pages.append((basis.model, sum(embedded)))
        embedded.clear()
        if len(pages) == 2:
            raise KeyboardInterrupt
        if len(pages) == 4:
            worker.activate(other)
        write(self, basis, page, embeddings)

    monkeypatch.setattr(picture_import, "_PAGE", 4)
    monkeypatch.setattr(picture_import, "embeddings_of", counted)
    monkeypatch.setattr(ImportWriter, "write_references", eventful)
    submitted = send(api, pictures := photos("ab", range(4)))
    with pytest.raises(KeyboardInterrupt):
        attempt(claim := claim_next(db, Queue.CPU), settings)
    claim.died("it was killed")
    assert api.codes() == ["a"]
    assert worker.result(submitted)["references"] == 8
    assert pages == [("resnet18", 4), ("resnet18", 4), ("resnet18", 0), ("resnet18", 4), (other, 4)]
    assert [api.best(picture) for picture in pictures.values()] == list("aaaabbbb")


def test_an_export_imports_back_to_the_same_catalogue(api, worker):
    labels = {"Brand": "=SUM(1)", "brand": "b", "name": "n", "note": " two\r\nlines ", "empty": ""}
    ok(
        api.put(
            sku_url("007/ø"),
            json={"name": "=1+1", "barcodes": ["036000291452", "a,b"], "labels": labels, "active": False},
        ),
        201,
    )
    api.register("007/ø", packshot(0), crop(0), kind="store", group="photo 1")
    api.register("7", packshot(0))
    ok(api.put(sku_url("Total"), json={"name": "12"}), 201)
    for name, skus in {"north": ["007/ø", "7"], "a|b": ["7"], "empty": [], "c|d": []}.items():
        ok(api.put(f"/v1/assortments/{name}", json={"skus": skus}), 201)
    before, job = catalogue(api), worker.run(api.post("/v1/exports"))
    packed = api.get(f"/v1/jobs/{job['id']}/export").content
    book = openpyxl.load_workbook(io.BytesIO(zipfile.ZipFile(io.BytesIO(packed)).read("catalogue.xlsx")))
    assert (
        book["SKUs"]["B2"].value,
        {cell.data_type for sheet in book for row in sheet for cell in row if cell.value},
    ) == ("=1+1", {"s"})

    for path in [*map(sku_url, api.codes()), *(f"/v1/assortments/{name}" for name in before[1])]:
        ok(api.delete(path), 204)
    assert (worker.result(send(api, packed))["problems"], catalogue(api)) == ([], before)


texts = st.text("aB0 =_x,|'\"å\u200b\uffff-", min_size=1, max_size=6) | st.sampled_from(
    ["sku", "_x000D_", "#N/A", "1.0", "label:a"]
)


@on_sqlite
@trying(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts, texts, st.lists(texts, max_size=2), st.dictionaries(texts, texts | st.just("\ra\n"), max_size=3))
@example("5.57E+10", "\u200bx", [], {})
@example("sku", "name", [], {})
@example("#N/A", "0", [], {})
def test_any_sku_comes_back_from_the_workbook(api, db, tmp_path, code, name, barcodes, labels):
    if (response := api.put(sku_url(code), json={"name": name, "barcodes": barcodes, "labels": labels})).is_error:
        return
    with db.read() as session:
        write_workbook(session, tmp_path / "a.xlsx", lambda _: None)
    ok(api.delete(sku_url(code)), 204)
    plan, sku = planned({"a.xlsx": (tmp_path / "a.xlsx").read_bytes()}), response.json()
    found = {code: [draft.name, draft.barcodes, draft.labels] for code, draft in plan.skus.items()}
    assert (found, faults(plan)) == ({sku["sku"]: [sku["name"], sku["barcodes"], sku["labels"]]}, "")


def test_an_operator_sees_only_its_own_jobs(api):
    mine, other = (bearer(api.new_key("operator")["key"]) | {"Idempotency-Key": "1"} for _ in range(2))
    job = ok(api.post("/v1/exports", headers=mine), 202)["id"]
    ok(api.post("/v1/jobs", json={"kind": "calibrate"}), 202)
    assert [len(ok(api.get("/v1/jobs", headers=headers))["items"]) for headers in (mine, other, None)] == [1, 0, 2]
    assert len(ok(api.get("/v1/jobs", params={"kind": ["calibrate", "train"]}))["items"]) == 1
    for path, methods in ok(api.get("/openapi.json"))["paths"].items():
        for method in methods if path.startswith("/v1/jobs/{id}") else ():
            problem(api.request(method, path.format(id=job), headers=other), 404, "job_not_found")
    problem(api.post("/v1/exports", headers=other), 422, "idempotency_key_reused")
    assert ok(api.post(f"/v1/jobs/{job}/cancel", headers=mine), 202)["state"] == "cancelled"
