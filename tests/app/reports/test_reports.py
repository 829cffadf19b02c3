"""Reports over real scans of drawn shelves."""

import csv
import io

import openpyxl
import pytest
from sqlalchemy import delete, update

from skulens.core import limits
from skulens.core.database import now
from skulens.scans.tables import ItemRow, SummaryRow
from skulens.server.upkeep import Upkeep
from tests.support.api import bearer, ok, problem
from tests.support.databases import on_sqlite
from tests.support.pictures import encoded
from tests.support.scans import PACKS, plan, scan, stock, url

MARCH = {"from": "2026-03-02", "to": "2026-03-22"}  # three weeks


@pytest.fixture
def shop(api):
    stock(api, "ABCD")
    for code, brand in zip("ABC", ("Korvia", "KORVIA", "=Dalmo"), strict=True):
        ok(api.patch(f"/v1/skus/{code}", json={"labels": {"Brand": brand}, "barcodes": [f"00{code}"]}))
    ok(api.put("/v1/assortments/tea", json={"skus": list("ABC")}), 201)
    plan(api, "tea", "AABC")
    return api


def visit(api, store, day, row, shelf="Tea", **form):
    return scan(api, row, store=store, shelf=shelf, taken_at=f"2026-{day}T10:00", **{"assortment": "tea"} | form)


def report(api, kind, **query):
    return ok(api.get(f"/v1/reports/{kind}", params=MARCH | query))


def rows(found, *fields):
    return [tuple(row[name] for name in fields) for row in found["items"]]


def values(found, index=0):
    return [point["value"] for point in found["series"][index]["points"]]


def test_shares_come_from_each_shelfs_newest_trusted_scan_and_follow_corrections(shop):
    visit(shop, "Oslo", "03-03", "CCCC")
    oslo = visit(shop, "OSLO ", "03-17", "AAAB")
    visit(shop, "Oslo", "03-16", "BBBB")  # sent later, and taken earlier
    bergen = visit(shop, "Bergen", "03-18", "ABCD")
    visit(shop, "Bergen", "03-23", "DDDD")
    blank = visit(shop, "Bergen", "03-19", "A", boxes="[]")
    nameless = scan(shop, "CCCC", store="Oslo", taken_at="2026-03-20")

    found = report(shop, "share")
    assert (found["stores"], found["shelves"], found["from"], found["to"]) == (2, 2, *MARCH.values())
    assert found["left_out"] == {"untrusted": 1, "unnamed": 1, "scans": [nameless["id"], blank["id"]]}
    assert rows(found, "group", "facings", "share", "area_share")[:2] == [("A", 4, 0.5, 0.5), ("B", 2, 0.25, 0.25)]
    assert (found["items"][0]["scan"], values(found)) == (oslo["id"], [0, None, 0.5])
    by_brand = report(shop, "share", by="brand")
    assert rows(by_brand, "name", "share") == [("Korvia", 0.75), ("No brand", 0.125), ("=Dalmo", 0.125)]
    assert rows(report(shop, "share", label="brand=korvia", store="bergen"), "group", "share") == [
        ("A", 0.25),
        ("B", 0.25),
    ]
    assert rows(report(shop, "shelves", label="brand==Dalmo"), "scan", "facings", "missing") == [
        (bergen["id"], 1, 0),
        (oslo["id"], 0, 1),
    ]

    ok(shop.patch(url(oslo, 0), json={"sku": None}))
    ok(shop.delete(url(oslo, 1)), 204)
    ok(shop.delete("/v1/skus/D"), 204)
    assert rows(report(shop, "share"), "name", "facings")[-2:] == [("Name of D", 1), ("Unknown products", 1)]
    assert report(shop, "share", sku="A")["figures"] == {
        "facings": 7,
        "share": 0.2857,
        "unsure_share": 0,
        "unknown_share": 0.1429,
    }
    ok(shop.delete(url(oslo)), 204)
    assert rows(report(shop, "share", store="Oslo"), "group", "share") == [("B", 1)]


def test_availability_says_since_when_and_one_shelf_that_has_a_sku_is_enough(shop):
    visit(shop, "Oslo", "01-05", "ABC")
    visit(shop, "Oslo", "02-02", "AB")
    visit(shop, "Oslo", "03-03", "AB")
    oslo = visit(shop, "Oslo", "03-17", "AA")
    visit(shop, "Bergen", "03-10", "AB")
    display = visit(shop, "Bergen", "03-11", "CD", shelf="Display", assortment="")
    found = report(shop, "availability")
    assert [
        (*row[:3], row[3][5:10], row[4]) for row in rows(found, "store", "sku", "state", "since", "or_earlier")
    ] == [
        ("Oslo", "B", "missing", "03-17", False),
        ("Oslo", "C", "missing", "02-02", False),
        ("Bergen", "A", "present", "03-10", True),
        ("Bergen", "B", "present", "03-10", True),
        ("Bergen", "C", "present", "03-11", False),
        ("Bergen", "D", "present", "03-11", True),
        ("Oslo", "A", "present", "03-03", True),
    ]
    assert [found["items"][i]["scan"] for i in (0, 4)] == [oslo["id"], display["id"]]
    assert (found["figures"], values(found)) == (
        {"availability": 0.6667, "missing": 2, "unsure": 0, "present": 5},
        [0.6667, 1, 0.3333],
    )
    first = report(shop, "availability", state="missing", limit=1)
    second = report(shop, "availability", state="missing", limit=1, cursor=first["next"])
    assert (first["items"] + second["items"], second["next"], first["total"]) == (found["items"][:2], None, 2)


@on_sqlite
def test_a_guess_counts_as_unsure_and_older_scans_are_summarised(shop, db):
    visit(shop, "Oslo", "03-03", "AABC")
    with db.write() as session:
        session.execute(update(ItemRow).where(ItemRow.id.in_([1, 3])).values(status="ambiguous"))
        session.execute(delete(SummaryRow))
    assert report(shop, "share")["items"] == []
    Upkeep(db).tick(now())
    assert rows(report(shop, "share"), "share", "unsure_share", "unsure_area_share")[0] == (0.5, 0.25, 0.25)
    assert rows(report(shop, "availability"), "sku", "state") == [("B", "unsure"), ("A", "present"), ("C", "present")]


def test_compliance_lists_the_worst_store_first_and_misplaced_products_by_shelf(shop):
    visit(shop, "Bergen", "03-03", "AABC", planogram="tea")
    worst = visit(shop, "Oslo", "03-03", "C BD", planogram="tea", assortment="")
    visit(shop, "Oslo", "03-10", "AABC", shelf="Tea 2", planogram="tea")
    visit(shop, "Tromsø", "03-10", "ADD")
    found = report(shop, "compliance")
    assert rows(found, "store", "shelves", "score", "empty", "wrong") == [
        ("Oslo", 2, 0.625, 1, 2),
        ("Bergen", 1, 1, 0, 0),
    ]
    assert (found["items"][0]["scan"], found["figures"]["score"], values(found)) == (
        worst["id"],
        0.75,
        [0.625, 1, None],
    )
    assert rows(report(shop, "misplaced"), "store", "sku", "facings") == [
        ("Tromsø", "D", 2),
        ("Oslo", "C", 1),
        ("Oslo", "D", 1),
    ]
    assert rows(report(shop, "availability", store="Oslo", shelf="Tea", state="missing"), "sku") == [("A",)]


@on_sqlite
def test_a_sku_whose_part_of_the_plan_is_out_of_view_is_not_missing(shop):
    plan(shop, "tea", "AABB", "CCDD")
    visit(shop, "Oslo", "03-03", "AABB", planogram="tea", assortment="")
    assert rows(report(shop, "availability"), "state") == [("unsure",)] * 2 + [("present",)] * 2


@on_sqlite
def test_downloads_keep_text_as_text_and_answers_carry_labels_on_request(shop):
    found = visit(shop, "=cmd()", "03-03", "ACD", planogram="tea", details="true")
    assert (found["counts"][0]["labels"], found["items"][1]["matches"][0]["barcodes"]) == ({"Brand": "Korvia"}, ["00C"])
    assert "labels" not in ok(shop.get(url(found)))["counts"][0]
    assert ok(shop.get(url(found) + "?details=true"))["counts"] == found["counts"]
    assert shop.lookup(encoded(PACKS["A"]), details="true")[0]["matches"][0]["labels"] == {"Brand": "Korvia"}
    assert "labels" not in shop.lookup(encoded(PACKS["A"]))[0]["matches"][0]

    def download(kind, form):
        return shop.get(f"/v1/reports/{kind}", params=MARCH | {"format": form, "details": True, "limit": 1}).content

    for kind in ("share", "availability", "misplaced", "compliance", "shelves"):
        listed = list(csv.DictReader(io.StringIO(download(kind, "csv").decode("utf-8-sig"))))
        sheet = openpyxl.load_workbook(io.BytesIO(download(kind, "xlsx"))).active
        assert len(listed) == sheet.max_row - 1 == report(shop, kind)["total"] > 0
        assert not any(cell.startswith("=") for row in listed for cell in row.values())
        assert "f" not in {cell.data_type for row in sheet for cell in row}
    header, _, second, _ = openpyxl.load_workbook(io.BytesIO(download("share", "xlsx"))).active.values
    assert {name: dict(zip(header, second, strict=True))[name] for name in ("facings", "barcodes", "label:Brand")} == {
        "facings": 1,
        "barcodes": "00C",
        "label:Brand": "=Dalmo",
    }


@on_sqlite
def test_a_report_of_nothing_is_empty_and_one_past_a_limit_is_refused(shop, monkeypatch):
    for kind in ("share", "availability", "misplaced", "compliance", "shelves"):
        found = ok(shop.get(f"/v1/reports/{kind}"))
        assert (found["items"], found["shelves"], found["to"]) == ([], 0, str(now().date()))
    for query in ({"from": "2026-04-01"}, {"from": "2024-01-01"}, {"from": "2025-06-01", "interval": "day"}):
        problem(shop.get("/v1/reports/share", params=MARCH | query), 422, "invalid_period")
    problem(shop.get("/v1/reports/share?label=brand"), 422, "invalid_request")
    problem(shop.get("/v1/reports/share", headers=bearer(shop.new_key("lookup")["key"])), 403, "forbidden")
    visit(shop, "Oslo", "03-03", "ABC")
    monkeypatch.setattr(limits, "REPORT_COUNTS", 2)
    problem(shop.get("/v1/reports/share", params=MARCH), 422, "report_too_large")
