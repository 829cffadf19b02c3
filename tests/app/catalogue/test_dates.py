"""SKUs and references that start and end by themselves."""

from datetime import UTC, date, datetime

import pytest

from skulens.imports.dates import parse_period
from skulens.imports.entries import ReadError
from tests.support.api import ok, problem
from tests.support.databases import on_sqlite
from tests.support.imports import send, workbook
from tests.support.pictures import packshot


@pytest.fixture
def set_clock(monkeypatch):
    def set_clock(*moment):
        for module in ("catalogue.dates", "recognition.replica"):
            monkeypatch.setattr(f"skulens.{module}.now", lambda: datetime(*moment, tzinfo=UTC))

    return set_clock


def test_a_launch_and_a_new_pack_design_need_no_write_on_their_day(api, set_clock):
    def seen():
        matches = api.lookup(packshot(0))[0]["matches"]
        return {match["sku"]: match["reference"] for match in matches}, api.codes(active=False)

    (old,) = api.register("tea", packshot(0), active_until="2901-02-28")
    (new,) = api.register("tea", packshot(1), active_from="2901-03-01")
    (egg,) = api.register("egg", packshot(2))
    saved = ok(api.patch("/v1/skus/egg", json={"active_from": "2901-03-01", "active_until": "2901-04-30"}))
    assert (saved["active"], saved["active_now"]) == (True, False)
    assert seen() == ({"tea": old["id"]}, ["egg"])
    set_clock(2901, 2, 28, 23, 59)
    assert seen() == ({"tea": old["id"]}, ["egg"])
    set_clock(2901, 3, 1)
    assert seen() == ({"tea": new["id"], "egg": egg["id"]}, [])
    assert ok(api.get("/v1/skus/tea"))["cover"] == new["id"]
    set_clock(2901, 5, 1)
    assert seen() == ({"tea": new["id"]}, ["egg"])


@on_sqlite
def test_nothing_may_end_before_it_starts(api):
    (reference,) = api.register("tea", packshot(0), active_from="2030-01-02")
    problem(api.patch(f"/v1/references/{reference['id']}", json={"active_until": "2030-01-01"}), 422, "invalid_dates")
    ok(api.patch("/v1/skus/tea", json={"active_from": "2030-01-02", "active_until": "2030-01-02"}))
    problem(api.patch("/v1/skus/tea", json={"active_from": "2030-01-03"}), 422, "invalid_dates")
    assert "2026-01-31" in problem(api.patch("/v1/skus/tea", json={"active_from": "1/2/2030"}), 422, "invalid_request")


@on_sqlite
def test_a_sheets_dates_are_imported_and_come_back_from_an_export(api, worker):
    def dates():
        found = ok(api.get("/v1/skus/1"))
        return [each[name] for each in (found, *found["references"]) for name in ("active_from", "active_until")]

    header = ["SKU", "Active from", "ACTIVE_UNTIL", "Image", "Image active from"]
    rows = [header, ["1", date(2030, 3, 1), "30.04.2030", "a.png", "2030-03-02T06:00+01:00"], ["2", "3/4/2030"]]
    result = worker.result(send(api, {"a.xlsx": workbook(rows), "a.png": packshot(0)}))
    assert "day or with the month" in result["problems"][0]["detail"]
    expected = ["2030-03-01T00:00:00Z", "2030-04-30T23:59:59.999999Z", "2030-03-02T05:00:00Z", None]
    assert dates() == expected
    exported = api.get(f"/v1/jobs/{worker.run(api.post('/v1/exports'))['id']}/export").content
    ok(api.delete("/v1/skus/1"), 204)
    worker.result(send(api, exported))
    assert dates() == expected


@pytest.mark.parametrize(
    "cell",
    [
        "2030-03-14",
        "2030/3/14",
        "14.03.2030",
        "14. 3. 2030.",
        "14/3/2030",
        "3/14/2030",
        "2030-03-14 00:00:00",
        "14-Mar-2030",
        "MARCH 14, 2030",
    ],
)
def test_a_date_is_read_however_it_is_written_and_an_end_includes_its_day(cell):
    day = (2030, 3, 14)
    assert parse_period(cell, cell) == (datetime(*day, tzinfo=UTC), datetime(*day, 23, 59, 59, 999_999, tzinfo=UTC))


@pytest.mark.parametrize("cell", ["3/4/2030", "14.03.30", "47556", "2030-02-30", "soon"])
def test_a_date_that_is_in_doubt_is_refused(cell):
    with pytest.raises(ReadError, match="Write it like"):
        parse_period(cell, "")
