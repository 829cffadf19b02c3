"""History, undo, merges, dates and proposals in the console."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.console import HTML, choose, name_sku, open_page, press, shows, sign_in, visit
from tests.support.pictures import crop, packshot


def test_an_import_is_shown_as_old_and_new_before_it_is_made_and_can_be_undone(page, api):
    api.register("007", packshot(0), name="Tea")
    visit(page, "Catalogue", "Import and export")
    choose(page, f"sku,name\n007,{HTML}\njunk,Junk\n".encode(), "bad.csv")
    press(page, "Check first")
    expect(page.locator(".change").first).to_contain_text(f"Tea → {HTML}")
    assert api.codes() == ["007"]
    press(page, "Import")
    shows(page, "It made 2 changes")
    press(page, "Undo this import")
    press(page.get_by_role("dialog"), "Undo this import")
    expect(page.locator(".change").first).to_contain_text("Undo")
    assert (api.codes(), ok(api.get("/v1/skus/007"))["name"]) == (["007"], "Tea")


def test_two_editors_keep_each_others_changes_and_are_asked_where_they_clash(page, api):
    api.register("007", packshot(0), name="Tea")
    open_page(page, "skus/007")
    page.get_by_label("Name").fill("Green tea")
    page.get_by_label("First day").fill("2999-03-01")
    ok(api.patch("/v1/skus/007", json={"name": "Black tea", "barcodes": ["1"]}))
    page.may_fail = True
    press(page, "Save")
    expect(page.get_by_role("dialog").locator("td")).to_have_text(["Name", "Black tea", "Green tea"])
    press(page, "Keep theirs")
    shows(page, "Starts Mar 1, 2999")
    found = ok(api.get("/v1/skus/007"))
    assert (found["name"], found["barcodes"], found["active_from"][:10]) == ("Black tea", ["1"], "2999-03-01")


def test_a_suggested_merge_and_a_deletion_are_undone_from_the_skus_page(phone, api):
    api.register("t-0045", packshot(0), crop(0), name="Tea")
    api.register("T-0045", crop(0, 1), name="Tea again")
    open_page(phone, "health")
    press(phone, "Merge…")
    press(phone.get_by_role("dialog"), "Merge")
    shows(phone, "Merged into Tea.")
    open_page(phone, "skus/T-0045")
    shows(phone, "The code T-0045 was merged into this SKU.")
    press(phone, "Undo")
    shows(phone, "is undone")
    assert api.codes() == ["T-0045", "t-0045"]

    ok(api.delete("/v1/skus/t-0045"), 204)
    phone.may_fail = True
    open_page(phone, "history")
    open_page(phone, "skus/t-0045")
    press(phone, "Undo")
    shows(phone, "2 pictures")


def test_a_field_key_proposes_a_product_and_an_operator_accepts_it(page, api):
    api.register("007", packshot(0))
    press(page, "Sign out")
    sign_in(page, api.new_key("field")["key"])
    visit(page, "Try it")
    choose(page, crop(3))
    press(page, "New SKU…")
    name_sku(page, "010", "Rye")
    shows(page, "once an operator accepts it")
    assert api.codes() == ["007"]
    press(page, "Sign out")
    sign_in(page, api.new_key("operator")["key"])
    visit(page, "Review", "Proposals")
    shows(page, "field says that it is a new product, Rye (010).")
    page.keyboard.press("a")
    shows(page, "Saved 1 picture under Rye.")
    assert api.best(crop(3)) == "010"
