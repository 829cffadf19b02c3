"""The console in Chromium, against a real service. Each test sets up what it needs, and has a tab of its own."""

import re
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.api import ADMIN_KEY, ok
from tests.support.console import HTML, Photo, choose, failing, name_sku, paste, press, shows, sign_in, visit
from tests.support.jobs import photos, png, upload
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot, with_orientation
from tests.support.receiver import receiving, reply
from tests.support.scans import shelf, stock
from tests.support.service import wait_for


@pytest.fixture
def imported(api):
    """Three SKUs, of which one has no picture."""
    api.register("007/a", packshot(0), name=HTML)
    api.register("008", packshot(1), name="Milk")
    ok(api.put("/v1/skus/009", json={"name": "Flakes"}), 201)


@pytest.fixture
def stocked(api, imported):
    """Those SKUs and a fourth, with some store photos."""
    for code, i in [("007/a", 0), ("009", 2), ("010", 3)]:
        api.register(code, crop(i), name="Tea", kind="store")  # only the new SKU takes the name


def choose_folder(page, folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    page.locator("input[webkitdirectory]").set_input_files(folder)


@pytest.mark.parametrize("api", ["new"], indirect=True)
def test_empty_pages_say_what_to_do_first(page):
    assert page.evaluate("[document.cookie, localStorage.length, sessionStorage.length]") == ["", 0, 0]
    page.reload()
    for link, advice in [
        ("Try it", "Import your products"),
        ("Catalogue", "Start with a spreadsheet"),
        ("Assortments", "Make one here"),
        ("Health", "nothing to judge"),
        ("Training", "nothing to train on"),
        ("Review", "not kept"),
    ]:
        visit(page, link)
        shows(page, advice)
    press(page, "Start keeping them")
    press(page, "Save")
    shows(page, "All done")


def test_a_column_is_assigned_after_a_check_has_shown_how_it_was_read(page, api, tmp_path):
    visit(page, "Catalogue", "Import and export")
    choose_folder(page, tmp_path / "range", {"skus.csv": b"SKU;Tekst\n1;Te\n"})
    press(page, "Check first")
    shows(page, "SKU: SKU. Label: Tekst.")
    page.get_by_text("Columns", exact=True).click()
    expect(page.locator("datalist option")).to_have_count(2)
    page.get_by_label("Heading").fill("Tekst")
    shows(page, "have changed since this check")
    press(page, "Import unchecked")
    shows(page, "Open the catalogue")
    assert ok(api.get("/v1/skus/1"))["name"] == "Te"


def test_a_folder_with_a_table_is_checked_imported_and_exported(page, api, tmp_path):
    table = f"SKU;Name;Image\n007/a;{HTML};blå/1.png\n008;Milk;blå/2.png\n009;Flakes;none.png\n"
    visit(page, "Catalogue", "Import and export")
    choose_folder(
        page, tmp_path / "range", {"skus.csv": table.encode(), "blå/1.png": packshot(0), "blå/2.png": packshot(1)}
    )
    press(page, "Check first")
    shows(page, "Nothing has changed")
    expect(page.get_by_role("row", name="row 4")).to_contain_text("none.png: This picture is not in the upload")
    assert api.codes() == []
    press(page, "Import")
    page.get_by_role("link", name="Open the catalogue").click()
    expect(page.locator(".tile")).to_have_count(3)
    page.get_by_label("Search").fill("coffee")
    expect(page.locator(".tile strong")).to_have_text([HTML])
    page.locator(".tile").click()
    expect(page.locator("h1")).to_have_text(HTML)
    expect(page.locator(".tile img")).to_have_js_property("naturalHeight", 320)

    visit(page, "Import and export")
    press(page, "Export the catalogue")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the ZIP").click()
    assert len(zipfile.ZipFile(download.value.path()).namelist()) == 3


@pytest.mark.usefixtures("imported")
def test_a_lookup_is_confirmed_corrected_or_made_a_new_sku(page, api):
    visit(page, "Try it")
    choose(page, crop(0))
    expect(page.locator(".candidate a").first).to_have_text(HTML)
    press(page, "Confirm")
    shows(page, "You said that it is " + HTML)

    paste(page.locator("body"), crop(2))
    expect(page.locator("main")).not_to_contain_text("You said")
    press(page, "Another SKU…")
    page.get_by_label("Search").fill("flak")
    page.keyboard.press("Enter")
    shows(page, "You said that it is Flakes")

    choose(page, crop(3))
    expect(page.locator("main")).not_to_contain_text("You said")
    press(page, "New SKU…")
    name_sku(page, "008", "Tea")
    shows(page, "That code is taken, by Milk")
    name_sku(page, "010", "Tea")
    shows(page, "You said that it is Tea")
    assert [api.best(crop(i, 1)) for i in range(4)] == ["007/a", "008", "009", "010"]


@pytest.mark.usefixtures("stocked")
def test_boxes_on_a_sideways_shelf_photo_are_labelled_and_counted(page):
    picture, boxes = Image.new("RGB", (1600, 800), "grey"), [(0, 100, 100), (1, 500, 200), (1, 1200, 300)]
    for i, x, y in boxes:
        picture.paste(PACKSHOTS[i], (x, y))
    visit(page, "Try it")
    press(page, "Shelf photo")
    choose(page, encoded(picture.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=with_orientation(6), quality=95))
    photo = Photo(page, picture.size)
    for i, x, y in boxes:
        photo.drag((x + 2, y + 2), (x + PACKSHOTS[i].width, y + PACKSHOTS[i].height))
    expect(page.locator("tbody td")).to_have_text(["Milk", "008", "2", HTML, "007/a", "1"])
    press(page, "Remove the box")
    expect(page.locator("tbody td:last-child")).to_have_text(["1", "1"])


def try_shelf(page, *rows):
    """Open a drawn shelf in Try it, and return its `Photo` and the boxes of its products."""
    picture, boxes = shelf(*rows)
    visit(page, "Try it")
    press(page, "Shelf photo")
    choose(page, encoded(picture))
    return Photo(page, picture.size), boxes


def test_on_a_phone_a_drag_that_starts_beside_a_labelled_box_draws_the_next(phone, api):
    stock(api, "AB")
    photo, boxes = try_shelf(phone, "AAA", "BBB", "AAA")
    for count, box in enumerate(boxes, 1):
        photo.draw(box)
        shows(phone, f"Counted: {count} of {count} box")
    expect(phone.locator("tbody td:last-child")).to_have_text(["6", "3"])


def test_boxes_outlive_back_a_change_of_mode_a_reload_and_the_key_but_not_signing_out(page, api):
    stock(api, "AB")
    key = api.new_key("operator")
    press(page, "Sign out")
    sign_in(page, key["key"])
    photo, boxes = try_shelf(page, "BBB")
    photo.draw(boxes[0])
    photo.draw(boxes[1])
    shows(page, "Counted: 2 of 2")
    page.get_by_role("link", name="Name of B").first.click()
    expect(page.locator("h1")).to_have_text("Name of B")
    page.go_back()
    shows(page, "Counted: 2 of 2")
    press(page, "One product")
    expect(page.locator("main")).not_to_contain_text("Counted")
    press(page, "Shelf photo")
    shows(page, "Counted: 2 of 2")
    page.reload()
    shows(page, "Counted: 2 of 2")

    ok(api.delete(f"/v1/keys/{key['id']}"), 204)
    page.may_fail = True
    photo.draw(boxes[2])
    sign_in(page, ADMIN_KEY)
    shows(page, "Counted: 3 of 3")
    press(page, "Sign out")
    sign_in(page, ADMIN_KEY)
    shows(page, "No answer yet")


def test_a_box_whose_lookup_failed_is_tried_again_unasked(page, api):
    stock(api, "AB")
    photo, boxes = try_shelf(page, "BB")
    with failing(page, "**/v1/lookup"):
        photo.draw(boxes[0])
        shows(page, "The service cannot be reached. It will be tried again.")
        shows(page, "1 could not be looked up")
    shows(page, "Counted: 1 of 1")


def test_a_correction_renews_the_answers_of_the_other_boxes(page, api):
    stock(api, "AB")
    photo, boxes = try_shelf(page, "EEE")
    for box in boxes:
        photo.draw(box)
    shows(page, "Counted: 0 of 3")
    expect(page.locator("main")).not_to_contain_text("being looked up")
    press(page, "New SKU…")
    name_sku(page, "011", "Crispbread")
    expect(page.locator("tbody td")).to_have_text(["Crispbread", "011", "3"])


def test_boxes_that_are_not_counted_say_why(page, api):
    photo, boxes = try_shelf(page, "EE")
    for box in boxes:
        photo.draw(box)
    shows(page, "Counted: 0 of 2 boxes")
    shows(page, "2 have nothing to be compared with")
    stock(api, "AB")
    page.reload()
    shows(page, "2 look like none of your products")


@pytest.mark.usefixtures("stocked")
def test_the_review_queue_is_worked_through_by_keyboard(page, api):
    def references():
        return sum(each["reference_count"] for each in ok(api.get("/v1/skus"))["items"])

    before = references()
    ok(api.patch("/v1/review", json={"limit": 50}))
    api.lookup(crop(5, 0), crop(5, 1), crop(4), photos("a", [0])["a/0.png"])
    visit(page, "Review", "Unknown products")
    shows(page, "2 crops that look alike")
    page.keyboard.press("n")
    name_sku(page, "011", "Chocolate")
    shows(page, "2 crops are still waiting")
    assert ok(api.get("/v1/skus/011"))["reference_count"] == 2
    visit(page, "Unsure crops")
    for key, then in [("ArrowRight", "2 of 2"), ("d", "Dismiss 1 crop?"), ("Enter", "1 of 1"), ("1", "All done")]:
        page.keyboard.press(key)
        shows(page, then)
    assert (references() - before, ok(api.get("/v1/review"))["crops"]) == (3, 0)


@pytest.mark.usefixtures("stocked")
def test_a_sku_is_edited_put_in_an_assortment_and_deleted_after_a_question(page, api):
    api.register("011", crop(5), name="Chocolate")
    visit(page, "Catalogue", "Assortments")
    press(page, "New assortment")
    page.get_by_label("Name").fill("north/1")
    page.get_by_label("SKU codes").fill("010\n011\n")
    press(page, "Create")
    page.get_by_role("link", name="Tea").click()
    page.get_by_label("Barcodes").fill("036000291452")
    press(page, "Add a label")
    page.get_by_label("Label").fill("brand")
    page.get_by_label("Value").fill("Tevara")
    press(page, "Save")
    shows(page, "Saved.")
    page.reload()
    expect(page.get_by_label("Value")).to_have_value("Tevara")
    for answer, left in [("Cancel", ["010", "011"]), ("Delete", ["011"])]:
        press(page, "Delete")
        press(page.get_by_role("dialog"), answer)
        expect(page.locator("h1")).to_have_text("Tea" if answer == "Cancel" else "SKUs")
        assert api.codes(assortment="north/1") == left


@pytest.mark.usefixtures("stocked")
@pytest.mark.parametrize("api", ["new"], indirect=True)  # it switches models
@pytest.mark.large
def test_from_a_dataset_to_a_live_model_and_back(page, api, tmp_path):
    visit(page, "Training", "Datasets")
    choose_folder(page, tmp_path / "shelf", photos())
    press(page, "Upload")
    shows(page, "24 files: 20 train, 4 test", timeout=120_000)
    page.get_by_role("link", name="Train on it").click()
    page.get_by_label("Encoder").fill("timm/test_resnet")
    page.get_by_label("Epochs").fill("2")
    page.get_by_text("All settings").click()
    for label, value in {"Weights": "random", "Image size": "32", "Protocols": "retrieval"}.items():
        page.get_by_label(re.compile(f"^{label}")).fill(value)
    press(page, "Start training")
    expect(page.get_by_role("img", name="Loss, from")).to_be_visible(timeout=120_000)
    shows(page, "Only 4 pictures of shelf could be used, which is too few to compare", timeout=300_000)
    expect(page.locator("main")).not_to_contain_text(re.compile(r"\d%|model_"))
    for start, name, active in [("Activate", "timm/test_resnet", "model_"), ("Go back to", "resnet18", "resnet18")]:
        page.get_by_role("button", name=start).click()
        page.get_by_role("dialog").get_by_role("button", name="Activate").click()
        shows(page, f"Lookups were switched to {name}")
        assert ok(api.get("/readyz"))["model"].startswith(active)
        press(page, "Delete")  # the job, which must not be what says where to go back to
        press(page.get_by_role("dialog"), "Delete")
        visit(page, "Models")


@pytest.mark.usefixtures("stocked")
def test_each_role_sees_only_what_it_may_do_and_every_page_fits_a_phone(page, api):
    # Lists with rows in them are the ones that could be too wide.
    ok(api.put("/v1/assortments/north%2F1", json={"skus": ["008"]}), 201)
    ok(api.patch("/v1/review", json={"limit": 50}))
    api.lookup(crop(5))
    job = ok(upload(api, "/v1/datasets", photos(), name="aisle"), 202)["id"]
    wait_for(lambda: ok(api.get(f"/v1/jobs/{job}"))["finished_at"])
    visit(page, "Admin", "Keys")
    page.get_by_label("Who or what").fill("till")
    press(page, "Create the key")
    keys = {
        "lookup": page.get_by_label("The new key").input_value(),
        "operator": api.new_key("operator")["key"],
        "admin": ADMIN_KEY,
    }
    page.set_viewport_size({"width": 360, "height": 700})
    pages = {}
    for role, key in keys.items():
        press(page, "Sign out")
        sign_in(page, key)
        for section in page.get_by_label("Sections").get_by_role("link").all_inner_texts():
            visit(page, section)
            for tab in page.get_by_label("Pages").get_by_role("link").all_inner_texts() or [section]:
                visit(page, tab)
                pages.setdefault(role, []).append(tab)
                assert page.evaluate("document.documentElement.scrollWidth") <= 360, tab
                assert "cannot be shown" not in page.locator("main").inner_text()
        page.evaluate("location.hash = '#/skus/008'")
        expect(page.locator("h1")).to_have_text("Milk")
        assert bool(page.locator("main button").count()) == (role != "lookup")
    assert (pages["lookup"], len(pages["operator"]), len(pages["admin"])) == (
        ["New scan", "Past scans", "Planograms", "Shelves", "Try it", "SKUs", "Assortments"],
        18,
        24,
    )


@pytest.mark.parametrize("api", ["new"], indirect=True)
def test_health_says_how_the_weeks_went_and_a_dataset_scores_the_catalogue(phone, api):
    for sku in "abcdefghijkl":
        api.register(sku, *(png(sku, view) for view in range(6)), kind="store")
    api.register("twin", png("a", 0), name=HTML)
    for response in (
        api.post("/v1/jobs", json={"kind": "calibrate"}),
        upload(api, "/v1/datasets", photos("ab", [8, 9]), name="visit"),
    ):
        job = f"/v1/jobs/{ok(response, 202)['id']}"
        wait_for(lambda job=job: ok(api.get(job))["state"] == "succeeded")
    visit(phone, "Try it")
    choose(phone, png("a", 0))
    shows(phone, api.lookup(png("a", 0))[0]["reason"]["detail"])
    phone.goto(f"{api.base_url}#/health")
    shows(phone, "By week")
    expect(phone.locator("section", has_text="Photograph these next")).to_contain_text(HTML)
    phone.get_by_label("Other products, as a percentage").fill("7")
    press(phone, "Save")
    shows(phone, "There have been changes since the last check")
    assert ok(api.get("/v1/calibration"))["stranger_share"] == 0.07
    phone.goto(f"{api.base_url}#/datasets/visit")
    press(phone, "Score the catalogue on it")
    shows(phone, "first answers right, of 4")
    expect(phone.locator("h1")).to_have_text("Score the catalogue on visit")


def test_an_admin_sets_up_a_webhook_and_reads_why_it_was_refused(phone, api):
    dialog = phone.get_by_role("dialog")
    with receiving() as receiver:
        path = "/" + "long" * 30
        receiver.answers[path] = reply(500, HTML.encode(), Retry_After="600")
        visit(phone, "Admin", "Webhooks")
        press(phone, "New webhook")
        phone.get_by_label("The receiver's URL").fill(receiver.url + path)
        phone.get_by_label("A job is cancelled").uncheck()
        press(phone, "Create")
        secret = phone.get_by_label("The new secret").input_value()
        press(phone, "Done")
        press(phone, "Send a test event")
        assert receiver.next().is_signed_with(secret)
        shows(phone, "The receiver answered 500.")
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390
        press(phone, "Details")
        expect(dialog).to_contain_text(HTML)

        del receiver.answers[path]
        press(dialog, "Send again")
        expect(phone.locator("tr", has_text="webhook.test")).to_contain_text("Delivered")

    press(phone, "New secret")
    press(dialog, "Replace the secret")
    assert phone.get_by_label("The new secret").input_value() != secret
    press(phone, "Done")
    shows(phone, "The old secret signs too until")
    press(phone, "Disable")
    press(dialog, "Disable")
    shows(phone, "An admin has disabled this webhook.")
    assert "job.cancelled" not in ok(api.get("/v1/webhooks/webhook_1"))["events"]
    press(phone, "Delete")
    press(dialog, "Delete")
    shows(phone, "There are no webhooks")
