from datetime import timedelta

from skulens.core.database import now
from skulens.outcomes import service
from tests.support.api import ok
from tests.support.databases import on_sqlite
from tests.support.pictures import crop, packshot
from tests.support.scans import scan, stock, url


def weeks(api):
    return ok(api.get("/v1/catalogue/health"))["weeks"]


def figures(api, *names):
    (week,) = weeks(api)
    return [week[name] for name in names]


def feedback(api, image, sku):
    ok(api.post("/v1/feedback", data={"sku": sku}, files={"image": image}), 201)


def test_feedback_is_scored_against_what_had_been_answered(api):
    for i, code in enumerate("ab"):
        api.register(code, packshot(i))
    assert weeks(api) == []
    api.lookup(packshot(0), packshot(1), packshot(0), crop(4), b"no picture")
    assert figures(api, "answers", "matched", "unknown", "top1") == [4, 0.75, 0.25, None]
    feedback(api, crop(0), "a")
    feedback(api, crop(1), "a")
    feedback(api, packshot(0), "a")  # a reference already, which proves nothing
    assert figures(api, "answers", "checked", "top1") == [4, 2, 0.5]
    feedback(api, crop(1), "b")  # by now it would be answered `a`
    assert figures(api, "checked", "top1") == [2, 1]


@on_sqlite
def test_a_reviewed_crop_is_scored_against_its_lookup_and_not_the_catalogue_since(api):
    api.register("a", packshot(0))
    ok(api.patch("/v1/review", json={"limit": 5}))
    kept = api.lookup(crop(3))[0]["review"]
    api.register("tea", packshot(3))
    ok(api.post("/v1/review/resolve", json={"crops": [kept], "sku": "tea"}), 201)
    assert figures(api, "checked", "top1", "checked_matches") == [1, 0, 0]


def test_corrections_and_confirmations_count_once_and_outlive_their_scan(api):
    stock(api, "AB")
    found = scan(api, "AABB")
    ok(api.patch(url(found, 0), json={"sku": "B"}))
    assert figures(api, "answers", "checked", "top1", "match_precision") == [4, 1, 0, 0]
    for _ in range(2):
        ok(api.post(f"{url(found)}/confirm"))
    ok(api.delete(url(found)), 204)
    assert figures(api, "answers", "checked", "top1", "checked_matches", "match_precision") == [4, 4, 0.75, 4, 0.75]


@on_sqlite
def test_weeks_begin_on_monday_and_are_kept_for_a_year(api, db, monkeypatch):
    for ago in (53, 52, 0):
        monkeypatch.setattr(service, "now", lambda ago=ago: now() - timedelta(weeks=ago))
        api.lookup(crop(0))
        weeks(api)
    service.delete_old_outcomes(db)
    monday = now().date() - timedelta(days=now().weekday())
    assert [week["start"] for week in weeks(api)] == [str(monday), str(monday - timedelta(weeks=52))]
