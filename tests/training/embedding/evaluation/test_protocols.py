import shutil

import pytest
import torch

from skulens_training import evaluate, train
from tests.support.training import QUICK, TINY, picture, refused, save, weights_of, write, write_split


def test_leaked_queries_are_left_out_and_counted(tmp_path):
    data = write_split(tmp_path / "data")
    shutil.copy(data / "train/a/0.png", data / "test/a/same.png")
    save(picture("a", 1).resize((96, 128)), data / "test/a/near.jpg")
    save(picture("b", 20), data / "train/b/photo__1.png")
    save(picture("b", 21), data / "test/b/photo__2.png")
    write(data / "test", ["new"], [0])
    queries = evaluate(data, tmp_path / "out", group_by="__", **TINY)["queries"]
    assert (queries["part"], queries["used"]) == ("test", 16)
    assert queries["left_out"] == {"duplicate": 2, "same_photo": 1, "no_reference": 1}


def test_a_query_that_any_earlier_run_trained_on_is_left_out(data, tmp_path):
    train(write(tmp_path / "loose", "a", range(4, 9)), tmp_path / "1", method="simclr", labels=False, **QUICK)
    train(data, tmp_path / "2", **QUICK | {"weights": tmp_path / "1"})
    assert evaluate(data, tmp_path / "3", weights=tmp_path / "2")["queries"]["left_out"] == {"trained_on": 3}


def test_validation_never_trains_on_its_queries_and_never_asks_test(data, tmp_path):
    result = train(data, tmp_path, queries="val", val_share=0.2, **QUICK)
    assert (result["queries"]["part"], result["queries"]["used"]) == ("val", 8)
    assert len((tmp_path / "seen.txt").read_text().split()) == 16


def test_transfer_trains_on_all_of_one_dataset_and_evaluates_on_another(data, tmp_path):
    result = train(write(tmp_path / "source", "wxyz"), tmp_path / "run", evaluate_on=data, **QUICK)
    assert [found["parts"]["test"] for found in result["audits"]] == [0, 16]
    later = evaluate(data, tmp_path / "later", weights=tmp_path / "run")
    assert (later["metrics"], later["queries"]["used"]) == (result["metrics"], 16)


def test_the_fine_tune_protocol_learns_and_leaves_the_encoder_as_it_was(data, tmp_path):
    plain = train(data, tmp_path / "plain", **QUICK)
    tuned = train(data, tmp_path / "tuned", protocols="fine-tune,retrieval", fine_tune_epochs=25, **QUICK)
    assert min(tuned["metrics"]["fine-tune"]["top1"], tuned["untrained"]["fine-tune"]["top1"]) > 0.6
    assert tuned["metrics"]["retrieval"] == plain["metrics"]["retrieval"]
    torch.testing.assert_close(weights_of(tmp_path / "plain"), weights_of(tmp_path / "tuned"), atol=0, rtol=0)


def test_the_cost_of_resnet18(data, tmp_path):
    cost = train(data, tmp_path, **QUICK | {"encoder": "resnet18", "image_size": 64, "epochs": 1, "views": 2})["cost"]
    assert cost["parameters"] == 11_176_512
    assert cost["batch_flops"] == pytest.approx(8 * 2 * 2 * 1.814e9 * (64 / 224) ** 2, rel=0.01)
    assert min(cost["epoch_seconds"], cost["images_per_second"]) > 0


def test_a_set_whose_queries_all_leak_cannot_be_evaluated(tmp_path):
    for part in ("train", "test"):
        write(tmp_path / "data" / part)
    with refused("no_queries", "24 duplicates"):
        evaluate(tmp_path / "data", tmp_path / "out", **TINY)
