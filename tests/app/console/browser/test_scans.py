"""Scanning a shelf in the console. Most scans are sent with their boxes, so that their items are known."""

from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from skulens.core.database import Database, now
from skulens.core.settings import Settings
from skulens.registry.detector_scores import held_out_origin
from skulens.registry.tables import ModelRow
from skulens.scans.retention import clear_expired
from skulens.storage import open_store
from skulens.vision.detector import BUILT_IN_ID
from tests.support.api import ADMIN_KEY, bearer, ok
from tests.support.console import HTML, Photo, choose, failing, name_sku, press, shows, sign_in, visit
from tests.support.detectors import result_of
from tests.support.pictures import encoded
from tests.support.scans import PACKS, WAIT, reread, scan, shelf, skus, stock, url

BLANK = encoded(shelf(" ")[0])


def open_scan(page, found):
    page.evaluate(f"location.hash = '#/scans/{found['id']}'")
    photo = Photo(page, (found["photos"][0]["width"], found["photos"][0]["height"]))
    expect(photo.canvas).to_be_visible()
    if not found["photos"][0]["cleared"]:
        expect(page.locator(".photo")).to_have_attribute("aria-busy", "false")
    return photo


def boxes(found):
    return [item["box"] for item in found["items"]]


def counts(page, *expected):
    """Assert the facings that are listed, each given with its product's name."""
    expect(page.locator(".count .name")).to_have_text([name for name, _ in expected])
    expect(page.locator(".count strong")).to_have_text([str(facings) for _, facings in expected])


def settings_of(api):
    return Settings(data_dir=api.environment["SKULENS_DATA_DIR"])


def stored_scans(api):
    return ok(api.get("/v1/scans"))["items"]


def test_a_lookup_key_on_a_phone_starts_at_the_camera_and_follows_its_scan_across_a_reload(phone, api):
    ok(api.put("/v1/assortments/north", json={"skus": []}), 201)
    press(phone, "Sign out")
    sign_in(phone, api.new_key("lookup")["key"])
    with phone.expect_file_chooser() as camera:
        press(phone, "Take a photo")
    assert camera.value.element.get_attribute("capture") == "environment"
    camera.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": BLANK})
    phone.get_by_label("Store").fill(HTML)
    phone.get_by_label("Shelf").fill("Tea")
    phone.get_by_label("Assortment").select_option("north")

    def keep_running(route):
        running = {"state": "running", "progress": {"fraction": 0.4, "message": "Naming the products"}}
        route.fulfill(json=ok(api.get(route.request.url)) | running)

    phone.route("**/v1/scans/scan_*?", keep_running)
    press(phone, "Scan the shelf")
    shows(phone, "Naming the products")
    phone.reload()
    expect(phone.get_by_role("progressbar")).to_have_js_property("value", 0.4)
    phone.unroute("**/v1/scans/scan_*?", keep_running)
    expect(phone.locator("h1")).to_have_text(f"{HTML} · Tea")
    expect(phone.get_by_role("application")).to_be_visible()
    (listed,) = stored_scans(api)
    shows(phone, listed["warnings"][0]["detail"])
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    visit(phone, "New scan")
    for label, value in {"Store": HTML, "Shelf": "Tea", "Assortment": "north"}.items():
        expect(phone.get_by_label(label)).to_have_value(value)
    expect(phone.get_by_role("button", name="Take a photo")).to_be_visible()


def test_a_photo_is_kept_after_a_refusal_and_is_scanned_once_though_answers_are_lost(page, api):
    ok(api.put("/v1/assortments/north", json={"skus": []}), 201)
    visit(page, "Scan")
    choose(page, BLANK)
    page.get_by_label("Assortment").select_option("north")
    ok(api.delete("/v1/assortments/north"), 204)
    page.may_fail = True
    press(page, "Scan the shelf")
    shows(page, "There is no assortment")
    page.get_by_label("Assortment").select_option("")

    with failing(page, "**/v1/scans") as uploads:
        press(page, "Scan the shelf")
        shows(page, "The photo is kept here")
        press(page, "Sign out")
        shows(page, "would be lost")
        press(page, "Cancel")
        page.reload()
        shows(page, "The photo is kept here")
        # The first try did arrive, as far as the service can tell.
        form = {
            "taken_at": page.evaluate("import('./console/static/pages/new-scan.js').then(m => m.unsentPhoto().takenAt)")
        }
        key = {"Idempotency-Key": uploads[0].headers["idempotency-key"]}
        first = ok(api.post("/v1/scans", data=form, files={"images": ("a.jpg", BLANK)}, headers=key), 202)
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(page.locator("h1")).to_have_text("Unnamed shelf")
    assert len(uploads) >= 3
    assert {upload.headers["idempotency-key"] for upload in uploads} == set(key.values())
    assert [each["id"] for each in stored_scans(api)] == [first["id"]]


def test_the_counts_stand_beside_the_photo_and_each_highlights_its_boxes(phone, api):
    api.register("A", encoded(PACKS["A"]), name=HTML)
    stock(api, "BCD")
    ok(api.put("/v1/assortments/north", json={"skus": list("ACD")}), 201)
    found = scan(api, "AA B", "CCCA", assortment="north")
    photo = open_scan(phone, found)
    counts(phone, ("Name of B", 1), (HTML, 3), ("Name of C", 3))
    expect(phone.get_by_role("region", name="Misplaced")).to_contain_text("Name of B")
    expect(phone.get_by_role("region", name="Missing: 1", exact=True)).to_contain_text("Name of D")
    expect(phone.get_by_label("Legend").get_by_role("button")).to_have_text(["Sure", "Misplaced", "Gap"])

    def brightness():
        return np.array([sum(photo.colour_at((x + 75, y + 200))) for x, y, *_ in boxes(found)])

    before = brightness()
    phone.get_by_role("button", name="Name of C").tap()
    assert "".join(np.array(list(skus(found)))[brightness() > 0.9 * before]) == "CCC"
    press(phone, "Show all")
    assert (brightness() == before).all()
    photo.tap(found["gaps"][0]["box"])
    shows(phone, "Gap in row 1")


def test_a_pinch_zooms_and_a_drag_pans_so_that_a_tap_finds_another_box(phone, api):
    found = scan(api, "AAAA", "BBBB")
    photo = open_scan(phone, found)
    corner, middle = photo.on_screen((0, 0), photo.size / 2)
    held, near, far = corner + 5, corner + 45, corner + 165
    photo.stroke([held] * 4, np.linspace(near, far, 4))  # four times as large, around the top left
    photo.stroke([middle])
    shows(phone, "Row 1, no. 1")
    press(phone, "Fit the whole photo")
    for _ in range(3):
        press(phone, "Zoom in")  # around the chosen box
    (middle,) = photo.on_screen(photo.size / 2)
    photo.stroke(middle + np.linspace((90, 0), (-90, 0), 4))
    photo.stroke([middle])
    shows(phone, "Row 1, no. 2")
    assert phone.evaluate("visualViewport.scale") == 1
    assert boxes(reread(api, found)) == boxes(found)


def test_after_any_zooms_and_pans_a_drag_gives_a_box_inside_the_photo(page):
    drags = """async (cases) => {
        const [{ View }, { adjusting, drawing }, { rounded }] = await Promise.all(
            ["view", "drags", "geometry"].map((name) => import(`./console/static/parts/photo/${name}.js`)),
        );
        return cases.map(([size, frame, [factor], at, by, start, end]) => {
            const view = new View(size.map((share) => 8 + Math.round(8000 * share)));
            view.resize(frame.map((share) => 200 + 1000 * share));
            const onScreen = (shares) => shares.map((share, axis) => (1.4 * share - 0.2) * view.frame[axis]);
            view.zoom(10 * factor, onScreen(at));
            view.pan(onScreen(by));
            const drawn = drawing(view, onScreen(start))(onScreen(end));
            const [x, y, width, height] = view.toFrame(drawn);
            const adjusted = [[x, y], [x + width / 2, y + height / 2]].map((from) => adjusting(view, from, drawn));
            return [drawn, ...adjusted.map((drag) => drag(onScreen(at)))].map((box) => [...rounded(box), ...view.size]);
        });
    }"""
    found = np.array(page.evaluate(drags, np.random.default_rng(0).random((200, 7, 2)).tolist()))
    corners, sizes, photos = np.split(found, 3, axis=-1)
    assert (found >= 0).all()
    assert (corners + sizes <= photos).all()
    assert (abs(sizes[:, 0] - sizes[:, 2]) <= 1).all(), "A drag from the middle moves a box, and keeps its size."


def test_a_correction_is_applied_to_the_look_alikes_that_stay_ticked_and_then_confirmed(page, api):
    stock(api, "AB")
    ok(api.put("/v1/skus/200", json={"name": "Decaf"}), 201)
    for code in range(1200, 1207):
        ok(api.put(f"/v1/skus/{code}", json={"name": "Another"}), 201)
    found = scan(api, "AAAB")
    photo = open_scan(page, found)
    photo.tap(boxes(found)[0])
    press(page, "Search…")
    page.get_by_label("Search").fill("200")
    page.keyboard.press("Enter")
    ticks = page.get_by_label("Look-alikes").get_by_role("checkbox")
    expect(ticks).to_have_count(2)
    assert skus(reread(api, found)) == "200AAB"
    ticks.last.uncheck()
    page.get_by_role("button", name="Apply to 1 box").dblclick()  # the second click would choose a candidate
    shows(page, "Applied to 1 box")
    photo.tap(boxes(found)[3])
    press(page, "Not one of ours")
    press(page, "Counts")
    counts(page, ("Decaf", 2), ("Name of A", 1))

    press(page, "Confirm")
    press(page.get_by_role("dialog"), "Confirm")
    shows(page, "The scan is confirmed")
    assert reread(api, found)["confirmed_at"]
    assert ok(api.get("/v1/skus/200"))["reference_count"] > 0


def test_registering_a_product_from_its_box_renews_the_other_answers(page, api):
    found = scan(api, "EEE")
    photo = open_scan(page, found)
    shows(page, "Nothing is counted, as the catalogue had no pictures")
    photo.canvas.press("ArrowRight")
    shows(page, "Row 1, no. 1")
    press(page, "New product…")
    name_sku(page, "011", "Crispbread")
    shows(page, "Crispbread is in the catalogue now")
    press(page, "Counts")
    counts(page, ("Crispbread", 3))


def test_boxes_are_added_side_by_side_moved_resized_removed_and_restored_by_touch(phone, api):
    stock(api, "AB")
    found, (_, places) = scan(api, "ABBB"), shelf("ABBB")
    for item in (1, 2, 3):
        ok(api.delete(url(found, item)), 204)
    photo = open_scan(phone, found)
    press(phone, "Add boxes")
    for box in places[1:]:
        photo.draw(box)
    press(phone, "Done")
    counts(phone, ("Name of B", 3), ("Name of A", 1))
    np.testing.assert_allclose(boxes(reread(api, found)), places, atol=3)

    photo.tap(places[0])
    press(phone, "Move or resize")
    press(phone, "Fit the whole photo")
    for start, end, box in [((100, 140), (80, 120), [10, 10, 150, 220]), ((160, 230), (130, 200), [10, 10, 120, 190])]:
        with phone.expect_response(lambda response: response.url.endswith(found["id"])):
            photo.drag(start, end)
        np.testing.assert_allclose(boxes(reread(api, found))[0], box, atol=3)
    press(phone, "Remove the box")
    counts(phone, ("Name of B", 3))
    press(phone, "Undo")
    shows(phone, "Row 1, no. 1")
    assert len(boxes(reread(api, found))) == 4


def test_corrections_outlive_a_lost_answer_a_reload_and_the_key_and_are_made_once(page, api):
    stock(api, "AB")
    found, key = scan(api, "ABB"), api.new_key("operator")
    ok(api.delete(url(found, 2)), 204)
    press(page, "Sign out")
    sign_in(page, key["key"])
    photo = open_scan(page, found)
    with failing(page, "**/items", after_arrival=True):
        press(page, "Add boxes")
        photo.draw(boxes(found)[2])
        photo.tap(boxes(found)[0])
        page.get_by_role("button", name="Name of B").click()
        shows(page, "2 changes are kept here")
        page.reload()
        shows(page, "2 changes are kept here")
        counts(page, ("Name of B", 2), ("Name of A", 1))  # the service's, which has only the new box
        ok(api.delete(f"/v1/keys/{key['id']}"), 204)
    page.evaluate("dispatchEvent(new Event('online'))")
    sign_in(page, ADMIN_KEY)
    counts(page, ("Name of B", 3))
    assert skus(reread(api, found)) == "BBB"


def test_a_lookup_key_is_offered_only_what_it_may_do(page, api):
    stock(api, "A")
    key = api.new_key("lookup")["key"]
    found = scan(api, "AA", headers=WAIT | bearer(key))
    press(page, "Sign out")
    sign_in(page, key)
    open_scan(page, found).tap(boxes(found)[0])
    expect(page.locator(".actions button")).to_have_text(
        ["Search…", "Not one of ours", "Move or resize", "Remove the box"]
    )
    expect(page.locator(".scan-heading button")).to_have_text(["Delete"])
    ok(api.post(f"{url(found)}/confirm"))
    page.reload()
    open_scan(page, found).tap(boxes(found)[0])
    shows(page, "Ask an operator to change it")
    expect(page.locator(".actions button, .scan-heading button, .choice:enabled, .tools button:visible")).to_have_count(
        0
    )


def test_past_scans_are_filtered_and_deleted_and_keep_their_counts_without_their_photos(page, api):
    stock(api, "A")
    for store, name in [("Oslo Øst", "Tea"), ("Oslo Øst", "Milk"), ("Bergen", "Tea")]:
        scan(api, "AA", store=store, shelf=name)
    with closing(Database(settings_of(api).database)) as db:
        clear_expired(db, open_store(settings_of(api)), days=1, time=now() + timedelta(days=2))
    visit(page, "Scan", "Past scans")
    titles = page.locator(".scans strong:visible")
    expect(titles).to_have_text(["Bergen · Tea", "Oslo Øst · Milk", "Oslo Øst · Tea"])
    page.get_by_label("Store").fill("Oslo Øst")
    expect(titles).to_have_count(2)
    page.get_by_label("Shelf").fill("Tea")
    expect(titles).to_have_text(["Oslo Øst · Tea"])
    titles.click()
    shows(page, "The photo has been cleared")
    counts(page, ("Name of A", 2))
    expect(page.get_by_role("button", name="Add boxes").or_(page.get_by_role("button", name="Confirm"))).to_have_count(
        0
    )
    page.go_back()
    expect(titles).to_have_text(["Oslo Øst · Tea"])
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(titles).to_have_count(0)
    assert [each["shelf"] for each in stored_scans(api)] == ["Tea", "Milk"]


def confirm_scans(api, count):
    for number in range(count):
        found = scan(api, "AB" + "A" * (number % 3), "BA", shelf=f"Shelf {number}")
        ok(api.post(f"{url(found)}/confirm"))


def test_the_fifth_confirmed_scan_brings_the_offer_to_train_and_the_result_says_whether_to_switch(page, api):
    """The job is made up, and its model is a row with no weights. The next test has real ones."""
    result = result_of(0.8, baseline=0.6) | {"model": "model_new", "start": BUILT_IN_ID, "summary": "It trained."}
    origin = held_out_origin(result, dataset="scans", start=BUILT_IN_ID)
    model = ModelRow(
        id="model_new", name=HTML, task="detection", source="trained", trainable=False, origin=origin, file="none"
    )
    with closing(Database(settings_of(api).database)) as db, db.write() as session:
        session.add(model)
    job = {"id": "job_0", "kind": "train_detector", "parameters": {}, "state": "succeeded", "result": result}
    job |= {"progress": {"fraction": 1}, "epochs": [{"loss": 2}, {"loss": 1}]}
    page.route("**/v1/jobs", lambda route: route.fulfill(json=job))
    page.route("**/v1/jobs/job_0?", lambda route: route.fulfill(json=job))

    confirm_scans(api, 4)
    last = scan(api, "A")
    visit(page, "Scan", "Past scans")
    expect(page.get_by_role("button", name="Train the detector")).to_have_count(0)
    open_scan(page, last)
    press(page, "Confirm")
    press(page.get_by_role("dialog"), "Confirm")
    shows(page, "5 confirmed scans can teach the detector")
    with page.expect_request("**/v1/jobs") as started:
        press(page, "Train the detector")
    assert started.value.post_data_json == {"kind": "train_detector", "minutes": 5}
    expect(page.get_by_role("row", name="AP50").get_by_role("cell")).to_have_text(
        ["Overall score (AP50)", "80.0%", "60.0%"]
    )
    shows(page, "the same 3 held-out photos")
    shows(page, "Keep the active detector")
    result["recommended"] = True
    page.reload()
    press(page, "Switch to the new detector")
    shows(page, "it scored 80.0%, and the active detector 60.0%")
    press(page, "Cancel")

    visit(page, "Models")
    expect(page.get_by_role("row", name=HTML)).to_contain_text("3 held-out photos of scans60.0%+20.0 points")
    visit(page, "Datasets")
    expect(page.get_by_role("row", name="scans").get_by_role("cell")).to_contain_text(["scans", "5", "20"])


@pytest.mark.large
@pytest.mark.parametrize("api", ["new"], indirect=True)  # it switches detectors
def test_from_confirmed_scans_to_a_live_detector_and_back(page, api):
    confirm_scans(api, 5)
    visit(page, "Training")
    page.get_by_label("Minutes to train").fill("1")
    press(page, "Train the detector")
    expect(page.locator("h1")).to_have_text("Train the detector on scans")
    visit(page, "Scan", "Past scans")
    shows(page, "The detector has been trained", timeout=600_000)
    page.get_by_role("link", name="Open the job").click()
    shows(page, "Both were scored on the same")
    for start, name in [("Switch", "detector on scans"), (f"Go back to {BUILT_IN_ID}", BUILT_IN_ID)]:
        page.get_by_role("button", name=start).click()
        page.get_by_role("dialog").get_by_role("button", name="Switch").click()
        shows(page, f"Scans were switched to {name}", timeout=120_000)
        detectors = ok(api.get("/v1/models", params={"task": "detection"}))["items"]
        assert [each["name"] for each in detectors if each["active"]] == [name]
        visit(page, "Models")
