"""The console in Chromium, against a real service. Each test sets up what it needs, and has a tab of its own."""

import base64
import re
import zipfile
from urllib.parse import quote

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.api import ADMIN_KEY, ok, sku_url
from tests.support.browser import chromium
from tests.support.jobs import photos, upload
from tests.support.pictures import PACKSHOTS, crop, encoded, packshot, with_orientation
from tests.support.service import serving, wait_for

HTML = "<img src=x onerror=alert(1)><b>Coffee</b>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory, bundle):
    with serving(tmp_path_factory.mktemp("console")) as api:
        yield api


@pytest.fixture
def api(request, tmp_path, bundle):
    """The shared service, which is emptied after each test. With the parameter "new", one that was never used."""
    if getattr(request, "param", None) == "new":
        with serving(tmp_path) as api:
            yield api
    else:
        api = request.getfixturevalue("service")
        yield api
        empty(api)


def empty(api):
    """Delete the catalogue and the kept crops. Keys, datasets and jobs stay, as no test counts them."""
    ok(api.patch("/v1/review", json={"limit": 0}))
    for kept in ok(api.get("/v1/review/crops"))["items"]:
        ok(api.post("/v1/review/dismiss", json={"crops": [kept["id"]]}), 204)
    for code in api.codes():
        ok(api.delete(sku_url(code)), 204)
    for assortment in ok(api.get("/v1/assortments"))["items"]:
        ok(api.delete(f"/v1/assortments/{quote(assortment['name'], safe='')}"), 204)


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


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, api):
    """A new tab, signed in as the admin. Any error in it, or any request to another host, fails the test."""
    trouble = []
    with browser.new_page() as page:
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: str(api.base_url) in sent.url or trouble.append(sent.url))
        page.goto(str(api.base_url))
        sign_in(page, ADMIN_KEY)
        yield page
        assert trouble == []


def sign_in(page, key):
    page.get_by_label("Your key").fill(key)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def visit(page, *links):
    for name in links:
        page.locator("nav").get_by_role("link", name=name, exact=True).first.click()
        expect(page.locator("nav [aria-current]").get_by_text(name, exact=True).first).to_be_visible()


def shows(page, text, **options):
    expect(page.locator("body")).to_contain_text(text, **options)


def choose(page, content):
    page.locator("input[type=file]").first.set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content}
    )


def choose_folder(page, folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    page.locator("input[webkitdirectory]").set_input_files(folder)


def name_sku(page, code, name):
    page.get_by_role("dialog").get_by_label("Code").fill(code)
    page.get_by_role("dialog").get_by_label("Name").fill(name)
    page.keyboard.press("Enter")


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

    paste = """data => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "a.jpg"));
        dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }"""
    page.evaluate(paste, base64.b64encode(crop(2)).decode())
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
    shelf, boxes = Image.new("RGB", (1600, 800), "grey"), [(0, 100, 100), (1, 500, 200), (1, 1200, 300)]
    for i, x, y in boxes:
        shelf.paste(PACKSHOTS[i], (x, y))
    visit(page, "Try it")
    press(page, "Shelf photo")
    choose(page, encoded(shelf.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=with_orientation(6), quality=95))
    expect(page.locator(".photo img")).to_have_js_property("naturalWidth", 1600)
    area = page.locator(".photo img").bounding_box()
    scale = area["width"] / 1600
    for i, x, y in boxes:
        page.mouse.move(area["x"] + (x + 2) * scale, area["y"] + (y + 2) * scale)
        page.mouse.down()
        page.mouse.move(area["x"] + (x + PACKSHOTS[i].width) * scale, area["y"] + (y + PACKSHOTS[i].height) * scale)
        page.mouse.up()
    expect(page.locator(".box.match")).to_have_text([HTML, "Milk", "Milk"])
    expect(page.locator("tbody td")).to_have_text(["Milk", "008", "2", HTML, "007/a", "1"])
    press(page, "Remove the box")
    expect(page.locator("tbody td:last-child")).to_have_text(["1", "1"])


@pytest.mark.usefixtures("stocked")
def test_the_review_queue_is_worked_through_by_keyboard(page, api):
    ok(api.patch("/v1/review", json={"limit": 50}))
    api.lookup(crop(5, 0), crop(5, 1), crop(4), photos("a", [0])["a/0.png"])
    visit(page, "Review", "Unknown products")
    shows(page, "2 crops that look alike")
    page.keyboard.press("n")
    name_sku(page, "011", "Chocolate")
    shows(page, "All done")
    visit(page, "Unsure crops")
    for key, then in [("ArrowRight", "2 of 2"), ("d", "Dismiss 1 crop?"), ("Enter", "1 of 1"), ("1", "All done")]:
        page.keyboard.press(key)
        shows(page, then)
    assert (ok(api.get("/v1/skus/011"))["reference_count"], ok(api.get("/v1/review"))["crops"]) == (2, 0)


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
    shows(page, "with resnet18", timeout=300_000)
    for start, active in [("Activate model_", "model_"), ("Go back to resnet18", "resnet18")]:
        page.get_by_role("button", name=start).click()
        page.get_by_role("dialog").get_by_role("button", name="Activate").click()
        shows(page, f"Lookups were switched to {active}")
        assert ok(api.get("/readyz"))["model"].startswith(active)
        visit(page, "Models")


@pytest.mark.usefixtures("stocked")
def test_each_role_sees_only_what_it_may_do_and_every_page_fits_a_phone(page, api):
    # Lists with rows in them are the ones that could be too wide.
    ok(api.put("/v1/assortments/north%2F1", json={"skus": ["008"]}), 201)
    ok(api.patch("/v1/review", json={"limit": 50}))
    api.lookup(crop(5))
    job = ok(upload(api, "/v1/datasets", photos(), name="aisle"), 202)["id"]
    wait_for(lambda: ok(api.get(f"/v1/jobs/{job}"))["finished_at"])
    visit(page, "Keys")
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
    assert (pages["lookup"], len(pages["operator"]), len(pages["admin"])) == (["Try it", "SKUs", "Assortments"], 7, 12)
