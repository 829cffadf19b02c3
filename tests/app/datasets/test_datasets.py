import pytest

from skulens.core import limits
from tests.support.api import ok, problem
from tests.support.jobs import TRAIN, photos, png, stored, upload, zipped


def test_an_upload_is_audited_listed_and_deleted(api, worker, settings):
    files = photos(below="export/") | {"export/a/bad.jpg": b"rubbish", "export/b/copy.png": png("b", 0)}
    audit = worker.add_dataset("uke 52 æ", files)
    assert (audit["class_sizes"], audit["parts"]) == (dict.fromkeys("abcd", 6), {"train": 20, "val": 0, "test": 4})
    assert [each["file"] for each in audit["unreadable"]] == ["a/bad.jpg"]
    assert audit["duplicates_within_parts"] == [["b/0.png", "b/copy.png"]]
    assert ok(api.get("/v1/datasets/uke 52 æ"))["audit"] == audit

    first = ok(api.get("/v1/datasets", params={"limit": 1}))
    second = ok(api.get("/v1/datasets", params={"limit": 1, "cursor": first["next"]}))
    listed = [(each["name"], each["pictures"], each["skus"]) for each in first["items"] + second["items"]]
    assert (listed, second["next"]) == ([("catalogue", 0, 0), ("uke 52 æ", 24, 4)], None)

    ok(api.delete("/v1/jobs/job_1"), 204)
    assert len(stored(settings)) == 1
    ok(api.delete("/v1/datasets/uke 52 æ"), 204)
    problem(api.get("/v1/datasets/uke 52 æ"), 404, "dataset_not_found")
    assert stored(settings) == []


def test_a_name_is_taken_once_and_a_dataset_in_use_stays(api, worker, settings):
    first = upload(api, "/v1/datasets", photos(), name="a")
    assert ok(upload(api, "/v1/datasets", photos(), name="a"), 202)["id"] == first.json()["id"]
    problem(upload(api, "/v1/datasets", photos("xy"), name="a"), 409, "job_under_way")
    worker.result(first)
    for name in ("a", "catalogue"):
        problem(upload(api, "/v1/datasets", photos("xy"), name=name), 409, "dataset_exists")
    assert len(stored(settings)) == 1
    job = ok(api.post("/v1/jobs", json=TRAIN | {"dataset": "a"}), 202)["id"]
    assert job in problem(api.delete("/v1/datasets/a"), 409, "dataset_in_use")
    problem(api.delete("/v1/datasets/catalogue"), 409, "dataset_built_in")

    ok(api.post(f"/v1/jobs/{job}/cancel"), 202)
    ok(api.delete("/v1/datasets/a"), 204)
    worker.add_dataset("a", photos("xy"))
    worker.failure(api.post(f"/v1/jobs/{job}/retry"), "upload_lost")  # and not the other pictures under that name


@pytest.mark.parametrize(
    ("files", "code", "cause"),
    [
        ({"../a/1.png": png("a", 1)}, "unsafe_zip", "../a/1.png"),
        ({"notes.txt": b"hello"}, "unusable_dataset", "The ZIP has no usable picture"),
        ({}, "unusable_dataset", "no usable picture"),
        ({".labels.jsonl": b'["../../x", "a", null]'}, "unusable_dataset", "no usable picture"),
    ],
    ids=["outside", "no pictures", "empty", "the worker's own list"],
)
def test_a_refused_zip_names_the_cause_and_leaves_nothing(api, worker, settings, files, code, cause):
    assert cause in worker.failure(upload(api, "/v1/datasets", files, name="a"), code)
    assert stored(settings) == []
    problem(api.post("/v1/jobs/job_1/retry"), 409, "job_not_retryable")
    worker.add_dataset("a", photos("ab", [0]))


def test_what_can_be_seen_at_once_is_refused_at_once(api, settings, monkeypatch):
    problem(upload(api, "/v1/datasets", zipped(photos())[:-100], name="a"), 422, "broken_zip")
    for name in ("a/b", "..", "x" * 61):
        problem(upload(api, "/v1/datasets", photos(), name=name), 422, "invalid_request")
    monkeypatch.setattr(limits, "DATASETS", 0)
    problem(upload(api, "/v1/datasets", photos(), name="a"), 409, "too_many_datasets")
    assert (stored(settings), ok(api.get("/v1/jobs"))["items"]) == ([], [])
