"""Storing planograms and shelves, and reading and writing their files."""

import io
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skulens.planograms.plans import Plan
from tests.support.api import bearer, ok, problem, sku_url
from tests.support.databases import on_sqlite
from tests.support.scans import plan

ROWS = [
    [{"sku": "007", "facings": 3}, {"sku": "Te-ø", "facings": 2, "stacked": 2}],
    [{"sku": "=1+1", "facings": 1}],
]
CLEAN = "shelf,position,sku,facings,stacked\n1,1,007,3,1\n1,2,Te-ø,2,2\n2,1,=1+1,1,1\n"


@pytest.fixture
def stocked(api):
    for code, barcodes in {"007": ["036000291452"], "Te-ø": ["7038010000737"], "=1+1": []}.items():
        ok(api.put(sku_url(code), json={"name": f"={code}", "barcodes": barcodes}), 201)
    return api


def upload(api, content, **form):
    file = content if isinstance(content, bytes) else content.encode()
    return api.post("/v1/planograms", data={"name": "tea"} | form, files={"file": ("plan.csv", file)})


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_planogram_has_versions_follows_a_new_code_and_is_not_overwritten_unawares(stocked):
    api, path = stocked, "/v1/planograms/Tea/Bay 1"
    made = ok(api.put(path, json={"rows": ROWS}), 201)
    assert (made["rows"], made["version"], made["facings"], made["unknown_skus"]) == (ROWS, 1, 8, [])
    assert ok(api.put(path, json={"rows": ROWS}))["version"] == 1
    assert ok(api.put(path, json={"rows": ROWS[:1], "version": 1}))["version"] == 2
    problem(api.put(path, json={"rows": ROWS[1:], "version": 1}), 409, "planogram_changed")
    ok(api.patch("/v1/skus/007", json={"sku": "008"}))
    ok(api.delete(sku_url("Te-ø")), 204)
    phone = bearer(api.new_key("lookup")["key"])
    read = ok(api.get(path, headers=phone))
    assert (read["rows"][0][0]["sku"], list(read["products"]), read["unknown_skus"]) == ("008", ["008"], ["Te-ø"])
    assert [(each["name"], each["shelves"]) for each in ok(api.get("/v1/planograms"))["items"]] == [("Tea/Bay 1", 1)]
    problem(api.delete(path, headers=phone), 403, "forbidden")
    for rows in ([[]], [[{"sku": "A", "facings": 0}]], [[{"sku": "A", "facings": 1_001, "stacked": 2}]]):
        problem(api.put(path, json={"rows": rows}), 422, "invalid_request")
    ok(api.delete(path), 204)
    problem(api.get(path), 404, "planogram_not_found")


def test_a_shelf_is_one_however_it_is_spelt_and_forgets_what_is_deleted(api):
    plan(api, "tea", "A")
    ok(api.put("/v1/assortments/all", json={"skus": []}), 201)
    ok(api.put("/v1/shelves", json={"store": "oslo", "shelf": "tea"}), 201)
    ok(api.put("/v1/shelves", json={"store": "Oslo 2", "shelf": "Tea"}), 201)
    shelf = {"store": "Oslo", "shelf": "Tea", "planogram": "tea", "assortment": "all"}
    ok(api.put("/v1/shelves", json=shelf))
    problem(api.put("/v1/shelves", json=shelf | {"planogram": "none"}), 404, "planogram_not_found")
    assert (
        ok(api.get("/v1/shelves?store=OSLO"))["items"] == ok(api.get("/v1/shelves?planogram=tea"))["items"] == [shelf]
    )
    for gone in ("planograms/tea", "assortments/all"):
        ok(api.delete(f"/v1/{gone}"), 204)
    assert ok(api.get("/v1/shelves?store=Oslo"))["items"] == [shelf | {"planogram": None, "assortment": None}]
    ok(api.delete("/v1/shelves?store=Oslo&shelf=Tea"), 204)
    problem(api.delete("/v1/shelves?store=Oslo&shelf=Tea"), 404, "shelf_not_found")


@on_sqlite
def test_a_table_as_people_save_it_reads_as_a_clean_one(stocked):
    header = ["Shelf no.", "Pos", "Item code", "Facings (wide)", "Facings high"]
    for content in [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Tea, week 52\n\n" + CLEAN.upper() + "\n,,,,\nTotal,,,6,\n",
        "SKU,Facings,Row,Stack,Position\n'=1+1,1,Shelf 2,,1\nTe-ø,2.0,Shelf 1,2,10\n7,3,Shelf 1,,9\n",
        "shelf,ean,sku,facings,stacked\n10,36000291452,,3\n,7038010000737,,2,2\n,,gone,0\n20,,=1+1,1\n",
        "shelf,sku,stacked\n1,007\n1,007\n1,007\n1,Te-ø,2\n1,Te-ø,2\n2,=1+1\n",
        workbook([["Notes"]], [["Tea"], [], header, [1, 1, 7, 3], [None, 2, "Te-ø", 2, 2], [2, 1, "'=1+1", 1]]),
        json.dumps({"rows": ROWS}).encode("utf-8-sig"),
    ]:
        assert ok(upload(stocked, content), 201)["rows"] == ROWS, content
    assert ok(upload(stocked, CLEAN, from_bottom="true"), 201)["rows"] == ROWS[::-1]
    notes = ok(upload(stocked, "shelf,sku,facings,depth\n3,7,1,4\n5,new,1,4\n"), 201)["notes"]
    assert all(any(text in note for note in notes) for text in ("'depth'", "7 as 007", "3, 5 are now", "the top"))


@on_sqlite
def test_an_unusable_file_is_refused_with_its_cause_and_changes_nothing(stocked):
    ok(upload(stocked, CLEAN), 201)
    ok(stocked.put("/v1/skus/07", json={"name": "x"}), 201)
    table = [["shelf", "sku"], [1, "007"]]
    for content, cause in [
        ("", "No row has the headings"),
        ("shelf,sku\n", "at least one facing"),
        ("shelf,sku,antall\n1,007,3\n", "If 'antall' or another is that"),
        ("shelf,row,sku\n1,1,007\n", "could each be the shelf"),
        ("shelf,sku,facings\ntop,007,3\n", "row 2: Its shelf is 'top'"),
        ("shelf,sku,facings\n1,007,2.5\n", "whole number"),
        ("shelf,sku,facings\n1,007,1.000\n", "whole number"),
        ("shelf,sku,facings\n1,007,\n", "Its facings is empty"),
        ("shelf,sku,facings\n1,,2\n", "no SKU or barcode"),
        ("shelf,sku,facings\n1,007,2,5\n", "4 cells under 3 headings"),
        ("shelf,sku,facings\n1,007,999999999\n", "the limit is 2,000"),
        ("shelf,sku\n1,7\n", "could be the SKU '007' or '07'"),
        ("shelf,barcode\n1,7.03801E+12\n", "rounding"),
        ("shelf,position,sku\n1,1,007\n1,1,Te-ø\n", "is also in row 2"),
        (workbook(table, table), "each hold a planogram"),
        (b"PK\3\4 cut off", "damaged"),
        ("{", "not valid JSON"),
        ('{"Products": []}', "fixtures"),
    ]:
        assert cause in problem(upload(stocked, content), 422, "invalid_planogram"), content
    assert ok(stocked.get("/v1/planograms/tea"))["version"] == 1


@on_sqlite
@pytest.mark.parametrize("spell", [str, lambda name: name[0].lower() + name[1:]])
def test_azures_json_gives_rows_from_the_top_with_their_stacks(api, spell):
    places = [
        ("A", "low", 0, 22),
        ("A", "low", 5, 22),
        ("A", "high", 10, 2),
        ("A", "high", 0, 2),
        ("flat", "high", 0, 0),
    ]
    document = {
        "Products": [{"Id": "A", "W": 5, "H": 8}, {"Id": "flat", "W": 5, "H": 2}],
        "Fixtures": [{"Id": "low", "Y": 30}, {"Id": "high", "Y": 10}, {"Id": "next bay", "Y": 30.5}],
        "Positions": [
            dict(zip(("ProductId", "FixtureId", "X", "Y"), each, strict=True))
            for each in [*places, ("flat", "next bay", 50, 28)]
        ],
    }
    spelt = {spell(name): [{spell(key): each[key] for key in each} for each in own] for name, own in document.items()}
    assert ok(upload(api, json.dumps(spelt)), 201)["rows"] == [
        [{"sku": "A", "facings": 1, "above": ["flat"]}, {"sku": "A", "facings": 1}],
        [{"sku": "A", "facings": 2}, {"sku": "flat", "facings": 1}],
    ]


codes = st.sampled_from(["007", "Te-ø", "=1+1", "-5", 'a,"b"', "Total", None])
blocks = st.fixed_dictionaries(
    {"sku": codes, "facings": st.integers(1, 4), "stacked": st.integers(1, 3), "above": st.lists(codes, max_size=2)}
)


@on_sqlite
def test_an_export_is_imported_as_the_same_plan_and_holds_no_formula(stocked):
    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.lists(blocks, min_size=1, max_size=3), min_size=1, max_size=3), st.sampled_from(["csv", "xlsx"]))
    def round_trip(rows, form):
        assert stocked.put("/v1/planograms/first", json={"rows": rows}).is_success
        file = stocked.get("/v1/planograms/first", params={"format": form}).content
        assert Plan(rows=ok(upload(stocked, file), 201)["rows"]).facings() == Plan(rows=rows).facings()
        if form == "csv":
            assert ",=" not in file.decode()
        else:
            assert "f" not in {
                cell.data_type for row in openpyxl.load_workbook(io.BytesIO(file)).active for cell in row
            }

    round_trip()
