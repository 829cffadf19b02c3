import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from skulens.matching.calibration.ranker_fit import fit_ranker
from skulens.matching.ranker import Ranker
from skulens.vision import Bundle, Encoder, read_crop
from skulens_training import evaluate, train
from skulens_training.engine.files import locked
from tests.support.embeddings import index_of, plain
from tests.support.training import QUICK, TINY, refused, weights_of, write, write_split


def served_top1(bundle, data, fitted=False):
    """By the service's decoder, runtime and index."""
    encoder, files = Encoder(bundle), [sorted(data.glob(f"{part}/*/*")) for part in ("train", "test")]
    known, asked = (encoder.embed(read_crop(f.read_bytes(), bundle.input_size) for f in some) for some in files)
    skus, truth = (np.array([ord(file.parent.name) for file in some]) for some in files)
    references = plain(known, skus)
    index = index_of(references, fit_ranker(references, unlabelled=known[:0]).ranker if fitted else Ranker())
    answers = index.search(asked, 1, None, lambda tied: references[np.isin(skus, tied)])
    return np.mean([found.candidates[0].sku for found in answers] == truth)


@pytest.mark.parametrize(
    ("settings", "dimension"),
    [({}, 96), pytest.param({"method": "cs-scl-overlap", "embedding": "projection"}, 192, marks=pytest.mark.large)],
    ids=["backbone", "common field"],
)
def test_training_helps_and_the_bundle_scores_what_the_report_says(tmp_path, settings, dimension):
    data = write_split(tmp_path / "data", "abcdefghijkl")
    result = train(data, tmp_path / "run", epochs=25, batch_size=24, learning_rate=0.003, **TINY | settings)
    top1 = result["metrics"]["retrieval"]["top1"]
    assert result["untrained"]["retrieval"]["top1"] + 0.1 < top1 < 1
    bundle = Bundle.open(tmp_path / "run/bundle")
    assert (bundle.dimension, served_top1(bundle, data)) == (dimension, top1)
    assert served_top1(bundle, data, fitted=True) == result["metrics"]["lookup"]["top1"]
    assert evaluate(data, tmp_path / "again", weights=tmp_path / "run")["metrics"] == result["metrics"]
    served = evaluate(data, tmp_path / "served", weights=bundle.folder)
    assert (served["metrics"]["retrieval"], served["queries"]) == (result["metrics"]["retrieval"], result["queries"])
    with refused("invalid_setting", "A bundle cannot be trained"):
        train(data, tmp_path / "next", weights=bundle.folder)


def test_progress_only_rises_over_a_whole_run(data, tmp_path):
    told, protocols = [], {"protocols": "fine-tune,linear-probe", "fine_tune_epochs": 1}
    train(data, tmp_path, progress=lambda _, fraction: told.append(round(fraction, 9)), **QUICK | protocols)
    assert told == sorted(told)
    assert (told[0], 0.9 < told[-1] <= 1) == (0, True)


@pytest.mark.large
@pytest.mark.parametrize("encoder", ["convnext-tiny", "tinyvit-5m", "dinov2-small", "siglip2-base"])
def test_each_kind_of_backbone_trains_and_exports(data, tmp_path, encoder):
    result = train(data, tmp_path, **TINY | {"encoder": encoder, "image_size": 112, "epochs": 1, "train_blocks": 1})
    assert served_top1(Bundle.open(tmp_path / "bundle"), data) == result["metrics"]["retrieval"]["top1"]


def test_pre_training_on_loose_crops_can_be_followed_by_fine_tuning(data, tmp_path):
    first = train(write(tmp_path / "loose", [""], range(12)), tmp_path / "first", method="simclr", **QUICK)
    assert (first["metrics"], first["warnings"][0][:21]) == ({}, "Nothing is evaluated.")
    second = train(data, tmp_path / "second", weights=tmp_path / "first", epochs=1, learning_rate=1e-9, export=False)
    assert (second["settings"]["encoder"], second["settings"]["image_size"]) == ("test_resnet", 32)
    torch.testing.assert_close(*(weights_of(tmp_path / run)["conv1.0.weight"] for run in ("first", "second")))
    assert second["untrained"] == evaluate(data, tmp_path / "third", weights=tmp_path / "first")["metrics"]


@pytest.mark.parametrize("method", ["supcon", "moco", "cross-entropy"])
def test_a_huge_batch_single_pictures_and_a_bad_file_just_work(tmp_path, method, caplog):
    data = write(tmp_path / "data", "abcde", [0])
    (data / "a/bad.jpg").write_text("not a picture")
    result = train(data, tmp_path / "run", **QUICK | {"method": method, "batch_size": 4096})
    assert (result["settings"]["batch_size"], len(result["history"])) == (5, 2)
    assert result["history"][0]["loss"] > 0
    assert "a/bad.jpg" in caplog.text


def test_a_finished_run_repeats_nothing_but_can_still_be_exported(data, tmp_path):
    result, stages = train(data, tmp_path, **QUICK), []
    assert json.loads((tmp_path / "settings.json").read_text())["settings"] == result["settings"]
    assert train(data, tmp_path, progress=lambda stage, _: stages.append(stage), **QUICK | {"export": True}) == result
    assert stages == ["Auditing the pictures", "Exporting the bundle"]
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        *("backbone", "bundle", "evidence.json", "head.safetensors", "history.json"),
        *("report.html", "result.json", "seen.txt", "settings.json"),
    ]


def test_no_folder_with_other_work_in_it_is_written_to(tmp_path):
    data, run = write_split(tmp_path / "data"), tmp_path / "run"
    train(data, run, **QUICK)
    before = (run / "result.json").read_bytes()
    with refused("folder_in_use", "epochs was 2, and is now 3"):
        train(data, run, **QUICK | {"epochs": 3})
    with refused("folder_in_use", "not a run"):
        train(data, data, **QUICK)
    with locked(run), refused("folder_in_use", "Another command"):
        train(data, run, **QUICK)
    (data / "train/a/0.png").unlink()
    with refused("folder_in_use", "the dataset has changed"):
        train(data, run, **QUICK)
    assert (run / "result.json").read_bytes() == before


def test_a_run_of_a_later_format_or_with_no_weights_is_no_starting_point(data, tmp_path):
    evaluate(data, tmp_path / "run", **TINY)
    with refused("unusable_weights", "only evaluated"):
        train(data, tmp_path / "next", weights=tmp_path / "run")
    (tmp_path / "run/settings.json").write_text('{"format": 2}')
    with refused("unusable_run", "upgrade"):
        train(data, tmp_path / "next", weights=tmp_path / "run")


def test_an_audit_does_not_wait_for_the_libraries_that_are_slow_to_import(data):
    program = "import sys; sys.modules.update(timm=None, sklearn=None, transformers=None); import skulens_training as t"
    subprocess.run([sys.executable, "-c", f"{program}; t.audit(sys.argv[1])", data], check=True)


def test_the_trainer_needs_nothing_of_the_service(data, tmp_path):
    absent = ["faiss", "openvino", "pydantic", "fastapi", "sqlalchemy", "alembic", "platformdirs", "transformers"]
    program = f"import sys; sys.modules.update(dict.fromkeys({absent})); import skulens_training as t; "
    subprocess.run([sys.executable, "-c", f"{program} t.train(*sys.argv[1:], **{QUICK})", data, tmp_path], check=True)
    assert (tmp_path / "report.html").exists()
