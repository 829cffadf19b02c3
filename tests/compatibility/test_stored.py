"""What a release stored opens whole: its data folder, its backup and its training run."""

import io
import json
import os
import subprocess
import tarfile
import zipfile

import pytest

import skulens_training
from tests.compatibility.answers import ask, differences
from tests.support.api import ok
from tests.support.pictures import packshot
from tests.support.service import COMMAND, serving, wait_for


@pytest.fixture
def recorded(release, tmp_path):
    """What the release answered. Its files are unpacked into `tmp_path`."""
    with tarfile.open(release / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((release / "answers.json").read_bytes())


def skulens(*arguments, **variables):
    done = subprocess.run([*COMMAND, *arguments], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def finished(api, job_id):
    wait_for(lambda: ok(api.get(f"/v1/jobs/{job_id}"))["finished_at"])
    job = ok(api.get(f"/v1/jobs/{job_id}"))
    assert job["state"] == "succeeded", api.get(f"/v1/jobs/{job_id}/log").text
    return job


def check_doctor(recorded, variables):
    """Assert that the doctor counts the files that the release did, and finds no fault and nothing to clear."""
    (verdict,) = skulens("doctor", "--deep", **variables).splitlines()
    assert f" {recorded['files']} files agree" in verdict


def check_answers(api, recorded, folder):
    changed = []
    for exchange in recorded["exchanges"]:
        request = exchange["request"]
        changed += differences(exchange["answer"], ask(api, request, folder), f"{request['method']} {request['url']} ")
    assert changed == []


def check_writes(api, recorded):
    """Assert that the waiting job runs, and that new rows get ids of their own."""
    export = api.get(f"/v1/jobs/{finished(api, recorded['queued_job'])['id']}/export")
    references = sum(sku["reference_count"] for sku in ok(api.get("/v1/skus"))["items"])
    assert len(zipfile.ZipFile(io.BytesIO(export.content)).namelist()) == references + 1  # and the workbook

    api.register("new", packshot(2))
    assert api.best(packshot(2)) == "new"
    crop = ok(api.get("/v1/review/crops"))["items"][0]["id"]
    ok(api.post("/v1/review/resolve", json={"crops": [crop], "sku": "new"}), 201)
    ok(api.patch("/v1/assortments/north%2F1", json={"add": ["new"]}))
    ok(api.delete("/v1/skus/7"), 204)
    assert api.codes(assortment="north/1", q="new") == ["new"]
    api.new_key("lookup")
    ok(api.delete(f"/v1/weights/{recorded['weights']}"), 204)
    finished(api, ok(api.post("/v1/jobs", json={"kind": "calibrate"}), 202)["id"])
    assert [ok(api.get("/v1/calibration"))[field] for field in ("level", "up_to_date")] == ["fitted", True]


def test_a_data_folder_opens_whole(recorded, tmp_path):
    variables = {"SKULENS_DATA_DIR": str(tmp_path / "data")}
    skulens("migrate", **variables)
    check_doctor(recorded, variables)
    with serving(tmp_path) as api:
        check_answers(api, recorded, tmp_path)
        check_writes(api, recorded)
        # Its snapshot of the catalogue names a picture that no reference has any longer.
        finished(api, ok(api.post(f"/v1/jobs/{recorded['cancelled_job']}/retry"), 202)["id"])


@pytest.mark.parametrize("database", [pytest.param("sqlite", marks=pytest.mark.large), "postgresql"])
def test_a_backup_is_restored_whole(recorded, database, tmp_path, request):
    variables = {"SKULENS_DATA_DIR": str(tmp_path / "restored")}
    if database == "postgresql":
        variables["SKULENS_DATABASE_URL"] = request.getfixturevalue("new_database")()
        variables["SKULENS_STORAGE_URL"] = request.getfixturevalue("new_bucket")()
    skulens("restore", tmp_path / "backup", **variables)
    check_doctor(recorded, variables)
    with serving(tmp_path, **variables) as api:
        check_answers(api, recorded, tmp_path)
        check_writes(api, recorded)


def test_a_training_run_goes_on_from_its_checkpoint(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, stages = recorded["run"], []
    result = skulens_training.train("photos", "run", progress=lambda stage, _: stages.append(stage), **run["settings"])
    assert {stage[:7] for stage in stages if stage.startswith("Epoch")} == {"Epoch 2", "Epoch 3"}
    assert list(differences(run["history"], result["history"][:1])) == []
    assert list(differences(run["queries"], result["queries"])) == []
    assert set(run["result_keys"]) <= set(result)


def test_a_changed_answer_is_noticed_and_a_new_field_is_not():
    old = {"matches": [{"sku": "007", "score": 0.9}], "next": None}
    assert list(differences(old, {"matches": [{"sku": "007", "score": 0.9001, "new": 1}], "next": None})) == []
    assert list(differences(old, {"matches": [{"sku": "7", "score": 0.91}]})) == [
        ".matches[0].score was 0.9, and is 0.91",
        ".matches[0].sku was '007', and is '7'",
        ".next is gone",
    ]
