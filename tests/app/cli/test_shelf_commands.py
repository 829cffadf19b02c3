"""From a photo to a report, on the command line."""

import csv
import json
import re

from PIL import Image

from skulens.vision import packages
from tests.support.api import ok


def test_the_demos_stores_give_reports_and_a_planogram_checks_a_long_shelf(skulens, service, tmp_path):
    skulens("demo", "--stores")
    assert re.search(r"3 shelves in 3 stores.*\n Korvia +14 ", skulens("report", "share", "--by", "brand").stdout, re.S)
    missing = json.loads(skulens("report", "availability", "--state", "missing", "--json").stdout)["items"]
    assert [(row["store"], row["sku"]) for row in missing] == [("Demo Harbour", "demo-chocolate")]
    assert re.findall(r"Demo \w+", skulens("report", "compliance").stdout) == [
        "Demo Harbour",
        "Demo Airport",
        "Demo North",
    ]
    assert re.search("Demo Harbour +Breakfast +demo-coffee +Korvia Coffee +2 ", skulens("report", "misplaced").stdout)
    skulens("report", "share", "--label", "brand=Dalmo", "--details", "--out", "share.csv")
    with (tmp_path / "share.csv").open(encoding="utf-8-sig") as file:
        assert [(row["group"], row["label:brand"]) for row in csv.DictReader(file)] == [("demo-milk", "Dalmo")]
    assert "goes with the report share" in skulens("report", "shelves", "--by", "brand", status=2).stderr

    skulens("planograms", "export", "demo", "Bay 1.xlsx")
    assert "Bay 1, version 1: 29 facings" in skulens("planograms", "import", "Bay 1.xlsx").stdout
    skulens("shelves", "set", "Oslo", "Bay 1", "--planogram", "Bay 1")
    assert re.search("Oslo +Bay 1 +Bay 1", skulens("shelves").stdout)
    photo = packages.shelves()
    photo.crop((0, 0, 1_050, 1_320)).save(tmp_path / "a.jpg", quality=92)
    photo.crop((550, 0, 1_600, 1_320)).save(tmp_path / "b.jpg", quality=92)
    printed = skulens("scan", "b.jpg", "a.jpg", "--together", "--store", "Oslo", "--shelf", "Bay 1").stdout
    assert "1. Fill row 1, no. 5 to 6 with 2 x Noxa Chocolate." in printed
    (scan,) = re.findall(r"and 1 more \((scan_\d+)\), Oslo, Bay 1: 27 facings", printed)
    skulens("scans", "compliance", scan, "--draw", "faults.png")
    assert Image.open(tmp_path / "faults.png").size == tuple(ok(service.get(f"/v1/scans/{scan}"))["panorama"].values())
    assert "brand=Korvia" in skulens("scans", "show", scan, "--details", "--format", "csv").stdout
    assert (
        "brand=Korvia"
        in skulens("lookup", "a.jpg", "--boxes", "[[36,135,158,245]]", "--details", "--format", "csv").stdout
    )

    assert "confirm" in skulens("planograms", "from-scan", scan, "As found", status=1).stderr
    skulens("scans", "confirm", scan)
    assert "27 facings" in skulens("planograms", "from-scan", scan, "As found").stdout
    skulens("planograms", "delete", "Bay 1", "--yes")
    skulens("shelves", "delete", "Oslo", "Bay 1")
    assert [each["name"] for each in json.loads(skulens("planograms", "--json").stdout)] == ["As found", "demo"]
