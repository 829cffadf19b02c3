"""Planograms, long shelves and reports in the console."""

import csv
from datetime import timedelta

from playwright.sync_api import expect

from skulens.core.database import now
from skulens.vision import packages
from tests.support.api import ok
from tests.support.console import HTML, Photo, choose, press, shows, visit
from tests.support.pictures import encoded
from tests.support.scans import PACKS, WAIT, plan, reread, scan, stock, url


def stored(api, name="tea"):
    return [
        "".join(block["sku"] * block["facings"] for block in row)
        for row in ok(api.get(f"/v1/planograms/{name}"))["rows"]
    ]


def block(page, code):
    return page.get_by_role("button", name=f"Name of {code}, ").first


def test_a_planogram_is_imported_edited_and_given_to_a_shelf(page, api):
    stock(api, "ABC")
    visit(page, "Scan", "Planograms")
    press(page, "Import a file")
    table = b"shelf;sku;facings\n1;A;2\n1;b;1\n2;C;1\n"
    page.get_by_label("File").set_input_files({"name": "tea.csv", "mimeType": "text/csv", "buffer": table})
    press(page, "Import")
    shows(page, "b as B")
    expect(block(page, "A").locator("img")).to_have_count(2)

    block(page, "A").click()
    for name in ("One facing more", "Split off one facing", "Move right"):
        press(page, name)
    block(page, "B").drag_to(block(page, "C"))
    block(page, "C").click()
    press(page, "Remove")
    press(page.get_by_role("region", name="Shelf 2"), "Add a product")
    page.get_by_role("dialog").get_by_role("button", name="Name of A").click()
    expect(page.locator(".inspector")).to_contain_text("Name of A")
    page.reload()  # which loses nothing
    plan(api, "tea", "CC")
    page.may_fail = True
    press(page, "Save")
    shows(page, "Someone has changed")
    assert stored(api) == ["CC"]
    press(page, "Replace")
    shows(page, "Version 3")
    assert stored(api) == ["AAA", "BA"]

    visit(page, "Shelves")
    press(page, "Set up a shelf")
    page.get_by_label("Store").fill(HTML)
    page.get_by_role("combobox", name="Shelf").fill("Tea")
    page.get_by_role("combobox", name="Planogram").select_option("tea")
    press(page, "Save")
    expect(page.get_by_role("row", name="tea")).to_contain_text(HTML)
    visit(page, "New scan")
    page.get_by_label("Store").fill(HTML)
    page.get_by_role("combobox", name="Shelf").fill("tea")
    shows(page, "This shelf is checked against the planogram tea.")


def test_a_rep_gets_the_faults_corrects_a_mistake_and_sees_what_was_put_right(phone, api):
    stock(api, "ABCD")
    plan(api, "tea", "AAAB", "CCCC")
    first = scan(api, "A AB", "CCDC", planogram="tea", store="Oslo", shelf="Tea")
    phone.evaluate(f"location.hash = '#/scans/{first['id']}'")
    shows(phone, "75% as planned")
    steps = ["Fill row 1, no. 2 with 1 x Name of A.", "Remove 1 x Name of D from row 2", "Fill row 2, no. 3"]
    expect(phone.locator(".steps-list li")).to_contain_text(steps)
    Photo(phone, (680, 560)).tap(first["gaps"][0]["box"])
    expect(phone.get_by_role("button", name=steps[0])).to_have_attribute("aria-pressed", "true")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    phone.get_by_role("button", name=steps[1]).tap()
    press(phone, "It was mistaken")
    with phone.expect_response("**/items/item_*"):
        phone.locator("button.choice", has_text="Name of C").click()
    press(phone, "Faults")
    shows(phone, "88% as planned")

    later = scan(api, "AAAB", "CCCC", planogram="tea", store="Oslo", shelf="Tea")
    ok(api.post(url(later) + "/confirm"))
    phone.evaluate(f"location.hash = '#/scans/{later['id']}'")
    shows(phone, "Row 1: 1 × Name of A")  # noqa: RUF001
    press(phone, "Make a planogram")
    press(phone, "Make it")
    shows(phone, "Version 1 · 8 facings")
    assert stored(api, "Tea") == ["AAAB", "CCCC"]


def test_photos_are_lined_up_sent_together_and_corrected_on_one_picture(page, api):
    whole = packages.shelves()
    visit(page, "Scan")
    choose(page, encoded(whole.crop((0, 0, 1_050, 1_320))))
    press(page, "Line up the next photo")
    expect(page.get_by_role("dialog").get_by_alt_text("The edge of the last photo")).to_be_visible()
    expect(page.locator("video")).not_to_have_js_property("videoWidth", 0)
    press(page, "Take it")
    press(page, "Remove photo 2")
    expect(page.locator(".shots figure")).to_have_count(1)
    choose(page, encoded(whole.crop((550, 0, 1_600, 1_320))))
    expect(page.locator(".shots figure")).to_have_count(2)
    press(page, "Scan the shelf")
    expect(page.locator(".photo")).to_have_attribute("aria-busy", "false")
    found = reread(api, ok(api.get("/v1/scans"))["items"][0])
    assert (len(found["photos"]), found["facings"]) == (2, len(packages.facings()))

    photo, last = Photo(page, tuple(found["panorama"].values())), found["items"][7]
    photo.tap(last["panorama_box"])
    shows(page, "Row 1, no. 8")
    press(page, "Remove the box")
    expect(page.locator(".totals")).to_contain_text(f"{found['facings'] - 1} facings")
    press(page, "Undo")
    shows(page, "Row 1, no. 8")
    assert reread(api, found)["items"][7]["photo"] == last["photo"] == 1


def test_reports_keep_their_filters_and_lead_to_the_photos(page, api):
    api.register("A", encoded(PACKS["A"]), name=HTML)
    stock(api, "BC")
    ok(api.patch("/v1/skus/A", json={"labels": {"brand": "=Korvia"}}))
    plan(api, "tea", "AABC")
    for store, row, days in (("Oslo", "AABC", 9), ("Oslo", "AABA", 0), ("Bergen", "AABC", 0)):
        taken_at = (now() - timedelta(days)).isoformat()
        scan(api, row, planogram="tea", store=store, shelf="Tea", taken_at=taken_at, headers=WAIT)
    scan(api, "A")
    visit(page, "Reports")
    shows(page, "Left out: 1 scan with no store or no shelf")
    expect(page.get_by_role("row", name="Coffee")).to_contain_text("62.5%")
    page.get_by_label("Group by").select_option("brand")
    page.get_by_label("Store").fill("oslo")
    press(page, "Show")
    expect(page.get_by_role("row", name="=Korvia")).to_contain_text("75.0%")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [(row["name"], row["share"]) for row in csv.DictReader(file)] == [
            ("'=Korvia", "0.75"),
            ("No brand", "0.25"),
        ]

    visit(page, "Availability")
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.get_by_role("row", name="Name of C")).to_contain_text("Missing")
    visit(page, "Misplaced")
    expect(page.locator("tbody")).to_contain_text(HTML)
    visit(page, "Compliance")
    expect(page.get_by_role("row", name="Oslo")).to_contain_text("75.0%")
    page.get_by_role("link", name="100.0%, from 1 shelf").click()
    page.get_by_role("link", name="Oslo · Tea").click()
    shows(page, "100% as planned")
