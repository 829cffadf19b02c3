"""History, undo, merges, dates and assortments on the command line."""

import json
import re

from tests.support.api import ok
from tests.support.pictures import crop, packshot


def test_a_bad_import_is_shown_beforehand_found_in_history_and_undone(skulens, service, tmp_path):
    service.register("007", packshot(0), name="Tea")
    (tmp_path / "bad.csv").write_text("sku,name\n007,[b]Wrong\njunk,Junk\n")
    assert re.search(r"007: changed +name +Tea +\[b]Wrong", skulens("import", "bad.csv", "--dry-run").stdout)
    job = re.search(r"skulens undo (job_\d+)", skulens("import", "bad.csv").stdout)[1]
    assert job in skulens("history", "007").stdout
    skulens("skus", "edit", "junk", "--name", "Wanted")
    assert "'junk' has had its name changed since" in skulens("undo", job).stderr
    assert {each["sku"]: each["name"] for each in json.loads(skulens("skus", "--json").stdout)} == {
        "007": "Tea",
        "junk": "Wanted",
    }


def test_two_codes_are_merged_and_parted(skulens, service):
    service.register("045", packshot(0))
    service.register("0045", crop(0))
    assert "similar code" in skulens("health").stdout
    change = re.search(r"skulens undo (chg_\d+)", skulens("skus", "merge", "045", "0045").stdout)[1]
    assert "alias: 045" in skulens("skus", "show", "045").stdout
    skulens("undo", change)
    assert service.codes() == ["0045", "045"]
    assert "has been undone by" in skulens("undo", change, status=1).stderr


def test_dates_and_assortments(skulens, service):
    ok(service.put("/v1/skus/egg", json={"name": "Egg", "barcodes": ["036000291452"]}), 201)
    skulens("skus", "edit", "egg", "--from", "2999-03-01")
    assert "Egg" in skulens("skus", "list", "--inactive").stdout
    skulens("skus", "edit", "egg", "--from", "")
    assert "was so already" in skulens("skus", "edit", "egg", "--active").stdout
    assert "holds 1 SKU" in skulens("assortments", "add", "north/1", "-", input="0036000291452\n\n").stdout
    skulens("assortments", "rename", "north/1", "nord")
    assert skulens("assortments", "show", "nord").stdout.split() == ["egg"]
    skulens("assortments", "delete", "nord", "--yes")


def test_a_field_keys_feedback_waits_to_be_accepted(skulens, service, tmp_path):
    (tmp_path / "a.jpg").write_bytes(crop(0))
    key = skulens("keys", "create", "rep", "--role", "field", "--expires", "2999-01-01").stdout.strip()
    waiting = re.search(r"crop_\d+", skulens("feedback", "tea", "a.jpg", "--name", "Tea", "--key", key).stdout)[0]
    assert "tea Tea (new), by rep" in skulens("review").stdout
    skulens("review", "accept", waiting)
    assert service.best(crop(0)) == "tea"
