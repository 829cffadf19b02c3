"""The console's figures do not mislead, and its messages say what happened."""

import re

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.console import choose, name_sku, open_page, press, shows
from tests.support.jobs import photos, png, upload
from tests.support.pictures import crop, packshot
from tests.support.seeds import add_exam, add_job, add_model, suspect


def cells(page, name):
    return page.get_by_role("row", name=name).locator("td")


def test_a_score_stands_only_beside_the_active_models_on_the_same_pictures(page, db):
    model = add_model(db, "Weaker")
    exam = add_exam(db, 400, {model: 0.8, "resnet18": 0.85})
    add_exam(db, 400, {"resnet18": 0.75}, protocol="retrieval", exam=exam)
    open_page(page, "models")
    expected = [
        "Weaker",
        "80.0% ±4.2400 pictures of aisle",
        "85.0% ±3.8",
        "\N{MINUS SIGN}5.0 points may be chance",
        "Compare",
    ]
    expect(cells(page, "Weaker")).to_contain_text(expected)
    expect(page.locator("main")).not_to_contain_text(re.compile(r"75\.0|model_\d"))


def test_a_comparison_on_a_few_pictures_is_refused_and_replaces_no_sound_one(page, db):
    sound, thin = add_model(db, "Sound"), add_model(db, "Thin")
    add_exam(db, 400, {sound: 0.7, "resnet18": 0.85})
    add_exam(db, 3, {sound: 1, thin: 1, "resnet18": 2 / 3})
    open_page(page, "models")
    expect(cells(page, "Sound")).to_contain_text(["70.0%", "85.0%", re.compile("^\N{MINUS SIGN}15.0 points$")])
    expect(cells(page, "Thin").nth(1)).to_have_text("Too few pictures to tell: 3, and it takes 20.")
    press(page.get_by_role("row", name="Thin"), "Compare")
    press(page.get_by_role("dialog"), "Compare")
    shows(page, "catalogue has only 0 pictures, which is too few to compare on")


def test_an_improve_that_trained_nothing_says_so_and_offers_the_budget_that_it_needs(page, db):
    scored = {"name": "resnet18", "model": "resnet18", "top1": 0.8, "top1_unseen_skus": None, "crops_per_second": 50}
    result = dict.fromkeys(["model", "fastest", "active"], "resnet18") | {"minutes_needed": 9, "warnings": []}
    result |= {"candidates": [scored | {"epochs": 0, "last_epochs": 0}], "queries": {"used": 60, "of_unseen_skus": 0}}
    open_page(page, f"jobs/{add_job(db, 'improve', {'dataset': 'catalogue', 'minutes': 1}, result=result)}")
    shows(page, "Nothing was trained. It only scored 1 model.")
    assert submitted(page, "Improve for 9 minutes") == {"kind": "improve", "dataset": "catalogue", "minutes": 9}


def submitted(page, button):
    """Press a button that starts a job, and return the request. The service is to refuse it."""
    page.may_fail = True
    with page.expect_request("**/v1/jobs") as request:
        press(page, button)
    return request.value.post_data_json


def test_an_audit_names_thin_skus_and_unlabelled_pictures(page, api):
    files = photos("ab", range(3), "train/") | photos("ac", [7], "test/")
    files |= {"train/lonely/1.png": png("l", 0), "train/loose.png": png("m", 0)}
    ok(upload(api, "/v1/datasets", files, name="thin", headers={"Prefer": "wait=120"}), 202)
    open_page(page, "datasets/thin")
    expect(page.locator("details[open] pre")).to_have_text(["lonely", "c", "train/loose.png"])
    expect(page.locator("main")).not_to_contain_text("nothing wrong")


def test_the_training_form_sends_only_what_was_chosen_and_names_fields_by_their_labels(page):
    open_page(page, "training")
    page.get_by_label("Preset").select_option("moco-small")
    expect(page.get_by_label("Epochs")).to_have_attribute("placeholder", "1000")
    assert submitted(page, "Start training") == {"kind": "train", "dataset": "catalogue", "preset": "moco-small"}
    page.get_by_text("All settings").click()
    page.get_by_label(re.compile("^Batch size")).fill("-4")
    page.get_by_label("Epochs", exact=True).press("Enter")
    expect(page.get_by_role("alert").filter(has_text="Batch size")).not_to_contain_text("batch_size")


def test_a_picture_that_was_there_and_a_form_that_is_unchanged_are_not_called_saved(page, api):
    api.register("007", packshot(0))
    open_page(page, "skus/007")
    choose(page, packshot(0))
    expect(page.locator("#toasts")).to_have_text("1 picture was there already.")
    press(page, "Save")
    expect(page.locator("#toasts")).to_have_text("There was nothing new to save.")


def test_a_group_is_saved_though_one_of_its_crops_has_gone_and_others_are_said_to_wait(page, api):
    api.register("007", packshot(0))
    ok(api.patch("/v1/review", json={"limit": 50}))
    gone, *_ = (each["review"] for each in api.lookup(crop(5, 0), crop(5, 1), crop(5, 2), png("a", 0)))
    open_page(page, "unknown")
    shows(page, "3 crops that look alike")
    ok(api.post("/v1/review/dismiss", json={"crops": [gone]}), 204)
    page.may_fail = True
    page.keyboard.press("n")
    name_sku(page, "011", "Chocolate")
    shows(page, "Saved 2 pictures under Chocolate. 1 crop had expired, or been dealt with by someone else.")
    shows(page, "1 crop is still waiting")
    assert ok(api.get("/v1/skus/011"))["reference_count"] == 2


def test_try_again_is_offered_only_where_it_can_work(page, db):
    page.may_fail = True
    for code, dataset, offers in [
        ("job_died", "catalogue", ["Try again", "Delete"]),
        ("too_few_skus", "catalogue", ["Delete"]),
        ("job_died", "deleted since", ["Delete"]),
    ]:
        job = add_job(db, "train", {"dataset": dataset}, "failed", error={"code": code, "detail": "It failed."})
        open_page(page, f"jobs/{job}")
        expect(page.locator("main").get_by_role("button")).to_have_text(offers)


def test_messages_have_the_shops_words_and_leave_a_users_own(page, api):
    page.may_fail = True
    open_page(page, "assortments/reference job_1")
    expect(page.locator("main p")).to_have_text("There is no assortment 'reference job_1'.")


def test_the_precision_can_be_chosen_before_there_is_a_fit(page, api):
    open_page(page, "health")
    shows(page, "is not known yet")
    page.get_by_label("Aim for matches").select_option("0.9")
    with page.expect_response("**/v1/calibration"):
        press(page, "Use this")
    assert ok(api.get("/v1/calibration"))["precision"] == 0.9
    ok(api.patch("/v1/calibration", json={"precision": 0.95}))


def test_a_suspected_mislabel_is_large_enough_to_judge_and_can_be_called_right(phone, api, db):
    api.register("b", packshot(1))
    suspect(db, api.register("a", packshot(0), crop(1))[1], "b")
    open_page(phone, "health")
    assert [each.bounding_box()["width"] > 150 for each in phone.locator(".suspect img").all()] == [True] * 3
    press(phone, "This is right")
    shows(phone, "Perhaps mislabelled: 0 pictures")
    assert ok(api.get("/v1/catalogue/health"))["mislabelled"] == []
