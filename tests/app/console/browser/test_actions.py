"""An action does what it was meant to and no more, and a page does not go stale."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from skulens.catalogue.tables import ReferenceRow
from tests.support.api import ok
from tests.support.console import choose, name_sku, open_page, paste, press, shows
from tests.support.pictures import crop, packshot
from tests.support.seeds import add_job, change_job


@pytest.fixture
def waiting(api):
    """One SKU, and two crops of another product in the review queue."""
    api.register("007", packshot(0), name="Tea")
    ok(api.patch("/v1/review", json={"limit": 50}))
    api.lookup(crop(5, 0), crop(5, 1))


def click_twice(page, control, until):
    """Double-click so slowly that the first click's work is done, as `until` shows, before the second comes."""
    control.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        shows(page, until)


def test_a_double_click_makes_one_key(page, api):
    open_page(page, "keys")
    page.get_by_label("Who or what").fill("twice")
    click_twice(page, page.get_by_role("button", name="Create the key"), "Copy the key for twice")
    assert [key["name"] for key in ok(api.get("/v1/keys"))["items"]].count("twice") == 1


@pytest.mark.usefixtures("waiting")
def test_a_double_click_in_review_labels_one_crop_and_that_can_be_undone(page, api):
    open_page(page, "review")
    click_twice(page, page.get_by_role("button", name="This", exact=True), "1 of 1")
    page.keyboard.press("u")
    shows(page, "1 of 2")
    assert ok(api.get("/v1/skus/007"))["reference_count"] == 1


@pytest.mark.usefixtures("waiting")
def test_the_next_crops_candidates_know_of_the_last_answer(page):
    open_page(page, "review")
    page.keyboard.press("n")
    name_sku(page, "011", "Chocolate")
    expect(page.locator(".candidate a").first).to_have_text("Chocolate")


@pytest.mark.usefixtures("waiting")
def test_enter_takes_the_exact_code_and_no_sku_that_is_not_active(page, api):
    for code, name, active in [("100", "Jam 200 g", True), ("200", "Rye", True), ("20", "Old jam", False)]:
        ok(api.put(f"/v1/skus/{code}", json={"name": name, "active": active}), 201)
    open_page(page, "review")
    page.keyboard.press("s")
    for code, told in [("20", "20 is Old jam, which is not active."), ("200", "Saved 1 picture under Rye.")]:
        page.get_by_label("Search").fill(code)
        page.keyboard.press("Enter")
        shows(page, told)
        expect(page.get_by_role("button", name="Old jam")).to_have_count(0)


def test_correcting_a_wrongly_filed_picture_moves_it(page, api):
    api.register("wrong", crop(0))
    api.register("right", packshot(0))
    open_page(page, "try")
    choose(page, crop(0))
    press(page, "This one")
    shows(page, "Saved as a picture of Name of right")
    assert [ok(api.get(f"/v1/skus/{code}"))["reference_count"] for code in ("wrong", "right")] == [0, 2]


def test_a_paste_into_a_field_adds_no_picture(page, api):
    api.register("007", packshot(0))
    open_page(page, "skus/007")
    paste(page.get_by_label("Name"), crop(1))
    paste(page.locator("body"), crop(0))
    shows(page, "Added 1 picture")
    expect(page.locator(".tile")).to_have_count(2)


def test_the_import_form_starts_afresh_after_an_import(page):
    open_page(page, "imports")
    choose(page, b"sku,name\n1,Tea\n", "first.csv")
    press(page, "Import unchecked")
    shows(page, "It made 1 change")
    expect(page.locator("form")).not_to_contain_text("first.csv")


def test_a_review_limit_of_0_reopens_as_0(page):
    open_page(page, "review")
    press(page, "Settings")
    expect(page.get_by_label("Keep at most")).to_have_value("0")


def test_a_thumbnail_is_not_taken_from_the_cache_once_its_id_means_another_picture(page, api, db):
    (other,), (own,) = api.register("other", crop(2)), api.register("007", packshot(0))
    url = f"/v1/references/{own['id']}/thumbnail"
    read = "async (url) => (await (await fetch(url)).blob()).size"
    assert page.evaluate(read, url) == len(api.get(url).content)
    assert api.get(url, headers={"If-None-Match": api.get(url).headers["ETag"]}).status_code == 304
    with db.write() as session:  # as in a restored installation
        session.execute(update(ReferenceRow).where(ReferenceRow.sha256 == own["sha256"]).values(sha256=other["sha256"]))
    assert page.evaluate(read, url) == len(api.get(f"/v1/references/{other['id']}/thumbnail").content)


def test_progress_goes_on_after_a_reload_and_lists_of_jobs_keep_themselves_current(page, db):
    job = add_job(db, "import", {"filename": "range.zip", "dry_run": False}, "running", fraction=0.2)
    open_page(page, f"imports?job={job}")
    page.reload()
    expect(page.get_by_text("Running, 20%")).to_have_count(2)
    change_job(db, job, fraction=0.7)
    expect(page.get_by_text("Running, 70%")).to_have_count(2)
    open_page(page, "jobs")
    change_job(db, job, state="cancelled")
    expect(page.get_by_role("row", name="range.zip")).to_contain_text("Cancelled")


def test_back_returns_to_the_same_place_in_the_grid(page, api):
    for number in range(60):
        ok(api.put(f"/v1/skus/{number:02}", json={"name": f"Product {number}"}), 201)
    open_page(page, "skus")
    press(page, "Show more")
    tile = page.get_by_role("link", name="Product 55")
    tile.scroll_into_view_if_needed()
    place = tile.bounding_box()
    tile.click()
    expect(page.locator("h1")).to_have_text("Product 55")
    page.go_back()
    expect(tile).to_be_focused()
    assert tile.bounding_box() == place
