"""From photos to a new live model with the command line, on the embedded worker."""

import json
import zipfile

import pytest

from tests.support.api import ok
from tests.support.boxes import shelves, written
from tests.support.detectors import detector_bundle
from tests.support.jobs import linear_bundle, photos, zipped
from tests.support.pictures import crop, packshot
from tests.support.service import gone, wait_for

TINY = ["--encoder", "timm/test_resnet", "--weights", "random", "--image-size", "32", "--protocols", "retrieval"]


def test_from_photos_to_a_live_model_and_back(skulens, service, tmp_path):
    zipfile.ZipFile(write(tmp_path / "a.zip", zipped(photos()))).extractall(tmp_path / "bilder ø")
    skulens("import", "bilder ø")
    assert "24 files: 20 train, 4 test" in skulens("datasets", "add", "shelf", "bilder ø").stdout
    trained = skulens("train", "shelf", *TINY, "--epochs", "2", "--name", "first").stdout
    model = trained.split("skulens models activate ")[1].partition("`")[0]
    job = json.loads(skulens("models", "show", model, "--json").stdout)["origin"]["job"]
    assert "with resnet18, the active model" in trained
    assert "Spread" in skulens("jobs", "show", job).stdout
    assert "Epoch 2 is done" in skulens("jobs", "log", job).stdout
    skulens("jobs", "report", job)
    assert (tmp_path / f"{job}-report.html").read_text().lower().startswith("<!doctype html>")

    assert "It embedded 24 references" in skulens("models", "activate", model, "--yes").stdout
    skulens("models", "download", model)
    skulens("models", "index", model)
    assert "index.faiss" in zipfile.ZipFile(tmp_path / f"{model}-index.zip").namelist()
    assert "It embedded 0 references" in skulens("models", "activate", "resnet18", "-y").stdout

    skulens("models", "delete", model)
    skulens("models", "upload", f"{model}.zip", "--name", "again")
    again = json.loads(skulens("models", "--json").stdout)[-1]
    assert (again["name"], again["trainable"], again["comparison"]["dataset"]) == ("again", True, "shelf")


@pytest.mark.large
def test_short_jobs_run_beside_a_training_which_yields_to_them_and_can_be_cancelled(skulens, service, tmp_path):
    archive = write(tmp_path / "a.zip", zipped(photos()))
    skulens("import", archive)
    endless = skulens("train", "catalogue", *TINY, "--epochs", "10000", "--no-wait").stdout.strip()
    wait_for(lambda: ok(service.get(f"/v1/jobs/{endless}"))["epochs"])
    assert "24 files" in skulens("datasets", "add", "meanwhile", archive).stdout
    (training,) = [p for p in service.process.children(recursive=True) if endless[4:] in p.cmdline()[-2:]]
    assert training.nice() >= 10
    skulens("jobs", "cancel", endless)
    assert "was cancelled" in skulens("jobs", "follow", endless, status=1).stderr
    assert gone(training)


@pytest.mark.large
def test_a_model_that_scored_worse_is_not_activated_unawares(skulens, service, tmp_path):
    skulens("datasets", "add", "wide", write(tmp_path / "a.zip", zipped(photos("abcdefgh", range(10)))))
    uploaded = skulens("models", "upload", write(tmp_path / "b.zip", zipped(linear_bundle(dimension=1))), "--json")
    model = json.loads(uploaded.stdout)["result"]["model"]
    skulens("evaluate", "wide", "--model", model, "--compare")
    refused = skulens("models", "activate", model, status=1).stderr
    assert ("scored worse" in refused, "--yes" in refused) == (True, True)
    assert ok(service.get("/readyz"))["model"] == "resnet18"


@pytest.mark.large
def test_from_photos_with_boxes_to_a_live_detector_and_back(skulens, service, tmp_path):
    blind = skulens("models", "upload", write(tmp_path / "b.zip", zipped(detector_bundle(gain=0))), "--json")
    start = json.loads(blind.stdout)["result"]["model"]
    assert "finds the products" in skulens("models", "activate", start).stdout
    added = skulens("datasets", "add", "my aisles", written(tmp_path / "aisles", shelves())).stdout
    assert ("Photos: 6. Boxes: 24" in added, "train-detector 'my aisles'" in added) == (True, True)
    trained = skulens("train-detector", "--minutes", "0.01", "--activate-if-better")
    model = ok(service.get("/readyz"))["detector"]
    assert f"{model} is now active" in trained.stderr
    assert f"{start}, which was active" in trained.stdout
    assert "Loss" in skulens("jobs", "show", f"job_{model[6:]}").stdout
    assert "1 held-out photo of my aisles" in skulens("models").stdout
    assert "scored worse" in skulens("models", "activate", start, status=1).stderr
    skulens("models", "activate", "shelf-detector-1")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train catalogue --epochs many", "epochs must be a whole number"),
        ("sweep catalogue --vary method=supcon,nonsense", "method cannot be 'nonsense'"),
        ("models download nothing", "no model 'nothing'"),
        ("train-detector scans", "No confirmed scan"),
        ("datasets add a .", "no files"),
        ("worker --queue cpu", "SKULENS_BROKER_URL"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_file(skulens, tmp_path, command, cause):
    (line,) = skulens(*command.split(), status=1).stderr.splitlines()
    assert (cause in line, list(tmp_path.iterdir())) == (True, [])


def write(path, content):
    path.write_bytes(content)
    return path


def test_from_an_unsure_crop_to_a_new_sku_and_a_fit(skulens, service, tmp_path):
    service.register("coffee", packshot(0))
    assert "are not kept" in skulens("review").stdout
    skulens("review", "keep", "10", "--days", "2")
    service.lookup(crop(3, 0), crop(3, 1), crop(5))
    skulens("review", "save", "crop_1")
    skulens(
        "review",
        "resolve",
        "tea",
        *json.loads(skulens("review", "groups", "--json").stdout)[0]["crops"],
        "--name",
        "Te",
    )
    assert "crop_3" in skulens("review").stdout
    assert (
        "coffee: 1 new"
        in skulens("feedback", "coffee", write(tmp_path / "a.jpg", crop(0)), "--box", "[0,0,99,99]").stdout
    )
    assert "`defaults`" in skulens("calibrate").stdout
    assert "a confidence of 98.0%" in skulens("calibration", "--precision", "99").stdout
    assert all(text in skulens("health").stdout for text in ("tea Te", "By week.", "Photograph these next"))
    assert json.loads(skulens("calibration", "--strangers", "5", "--json").stdout)["stranger_share"] == 0.05
    assert json.loads(skulens("calibration", "--strangers", "0", "--json").stdout)["stranger_share"] is None
    assert "Improving needs 50" in skulens("improve", status=1).stderr


@pytest.mark.large
def test_a_dataset_is_scored_against_the_live_catalogue(skulens, service, tmp_path):
    service.register("coffee", crop(0))
    visit = zipped({f"coffee/{seed}.jpg": crop(0, seed) for seed in (1, 2)} | {"other/1.jpg": crop(3)})
    skulens("datasets", "add", "visit", write(tmp_path / "visit.zip", visit))
    printed = skulens("evaluate", "visit", "--protocol", "live").stdout
    assert "First answer right 100.0% 2" in " ".join(printed.split())
