"""Every page passes axe-core, works by keyboard, and fits a phone and a thumb."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.console import open_page
from tests.support.pictures import crop
from tests.support.scans import plan, scan, stock
from tests.support.seeds import add_exam, add_job, add_model, suspect
from tests.support.servers import node_file

FAULTS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)}`)"""
# Links in a sentence and a chart's points are left out, as other targets lead to the same pages.
CONTROLS = "button, .button, summary, select, nav a, input:not([type=checkbox], [type=radio]), label.check"
OUT_OF_REACH = """(controls) => [...document.querySelectorAll(controls)].filter((each) => {
    const { left, right, width, height } = each.getBoundingClientRect();
    const isOffScreen = (left < 0 || right > innerWidth) && !each.closest(".blocks, .legend");
    return each.checkVisibility() && (isOffScreen || Math.min(width, height) < 43.5);
}).map((each) => each.outerHTML.slice(0, 120))"""
MOUSE_ONLY = """() => [...document.querySelectorAll("main *")]
    .filter((each) => each.onclick && each.tabIndex < 0).map((each) => each.outerHTML.slice(0, 120))"""


@pytest.fixture
def paths(api, db):
    """The address of every page, each of which has something to show."""
    stock(api, "ABC")
    suspect(db, api.register("A", crop(1), active_until="2999-01-01")[0], "B")
    ok(api.put("/v1/skus/a", json={"name": "A long name of a product, with its flavour and its size, 225 g"}), 201)
    ok(api.put("/v1/assortments/tea", json={"skus": ["A", "B"]}), 201)
    plan(api, "tea", "AB", "CC")
    assert api.put("/v1/shelves", json={"store": "Oslo", "shelf": "Tea", "planogram": "tea"}).is_success
    found = scan(api, "AC", "CB", store="Oslo", shelf="Tea", assortment="tea")["id"]
    ok(api.patch("/v1/review", json={"limit": 50}))
    api.lookup(crop(5, 0), crop(5, 1))
    add_exam(db, 400, {add_model(db, "resnet18, supcon on aisle"): 0.7, "resnet18": 0.85})
    job = add_job(db, "train", {"dataset": "catalogue"}, "failed", error={"code": "job_died", "detail": "It died."})
    webhook = ok(api.post("/v1/webhooks", json={"url": "http://127.0.0.1:9/unused", "events": ["job.cancelled"]}), 201)
    reports = [f"report-{kind}" for kind in ("share", "availability", "misplaced", "compliance", "shelves")]
    yield [
        *("scan", "scans", f"scans/{found}", f"scans/{found}?view=counts", "planograms", "planograms/tea", "shelves"),
        *(*reports, "try", "skus", "skus/A", "assortments", "assortments/tea", "imports", "history", "health"),
        *("review", "unknown", "proposals", "training", "datasets", "datasets/scans", "models", "jobs", f"jobs/{job}"),
        *("keys", "webhooks", f"webhooks/{webhook['id']}"),
    ]
    ok(api.delete(f"/v1/webhooks/{webhook['id']}"), 204)


def test_axe_finds_no_serious_fault_and_nothing_needs_a_mouse(page, paths):
    page.evaluate(node_file("axe-core/axe.min.js"))
    faults = {}
    for number, path in enumerate(paths):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        open_page(page, path)
        expect(page.locator("main")).to_be_focused()
        assert "cannot be shown" not in page.locator("h1, h2").first.inner_text(), path
        faults[path] = page.evaluate(FAULTS) + page.evaluate(MOUSE_ONLY)
    assert {path: found for path, found in faults.items() if found} == {}


def test_on_a_phone_every_control_is_in_reach_and_large_enough_for_a_thumb(phone, paths):
    phone.set_viewport_size({"width": 360, "height": 700})
    faults = {}
    for path in paths:
        open_page(phone, path)
        is_too_wide = phone.evaluate("document.documentElement.scrollWidth") > 360
        faults[path] = phone.evaluate(OUT_OF_REACH, CONTROLS) + ["too wide"] * is_too_wide
    assert {path: found for path, found in faults.items() if found} == {}


def test_the_focus_stays_where_a_keyboard_user_was(page, api):
    stock(api, "A")
    open_page(page, "skus/A")
    merge = page.get_by_role("button", name="Merge…")
    merge.press("Enter")
    expect(page.get_by_label("Search")).to_be_focused()
    page.keyboard.press("Escape")
    expect(merge).to_be_focused()
    page.get_by_label("Name").fill("Tea")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Tea")
    expect(page.get_by_label("Name")).to_be_focused()
