import json
from contextlib import nullcontext

import pytest
import torch

from skulens_training import sweep
from skulens_training.embedding import sweeps
from skulens_training.engine.cluster import Cluster, reporting_out_of_memory
from skulens_training.report.table import sweep_table
from tests.support.training import QUICK, refused


def test_a_sweep_gives_one_table_and_each_method_only_its_own_settings(data, tmp_path):
    vary, stages = {"method": ["supcon", "cs-scl"], "alpha": ["0", 0.5]}, []
    trials = sweep(data, tmp_path, vary, progress=lambda stage, _: stages.append(stage), **QUICK)
    assert {trial["result"]["queries"]["part"] for trial in trials} == {"val"}
    assert {stage[:6] for stage in stages if "Untrained" in stage} == {"1 of 3"}
    headers, rows = sweep_table(trials)
    assert [row[0] for row in rows] == [
        "untrained",
        "method=supcon",
        "method=cs-scl, alpha=0.0",
        "method=cs-scl, alpha=0.5",
    ]
    assert headers[-4:] == ["parameters, M", "GFLOPs a batch", "seconds an epoch", "images a second"]
    assert float(rows[1][1]) == pytest.approx(100 * trials[0]["result"]["metrics"]["retrieval"]["top1"], abs=0.05)
    assert json.loads((tmp_path / "sweep.json").read_text()) == trials == sweep(data, tmp_path, vary, **QUICK)


def test_each_starting_point_gets_its_own_untrained_row(data, tmp_path):
    settings = {name: value for name, value in QUICK.items() if name != "encoder"}
    rows = sweep_table(sweep(data, tmp_path, {"encoder": ["test_resnet", "test_vit"]}, **settings)).rows
    assert [row[0] for row in rows[::2]] == ["untrained (encoder=test_resnet)", "untrained (encoder=test_vit)"]


def test_a_run_that_diverges_ends_only_itself(data, tmp_path):
    settings = QUICK | {"method": "cross-entropy", "optimizer": "sgd", "weight_decay": 1, "epochs": 10}
    diverged, sound = sweep(data, tmp_path, {"learning_rate": [1000, 0.001]}, **settings)
    assert (diverged["result"], sound["error"]) == (None, None)
    assert "NaN" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("processes", [1, 2])
def test_a_full_gpu_ends_one_run_but_the_whole_sweep_if_other_processes_would_wait(
    data, tmp_path, monkeypatch, processes
):
    def execute_plan(*_):
        with reporting_out_of_memory():
            raise torch.OutOfMemoryError

    monkeypatch.setattr(sweeps, "execute_plan", execute_plan)
    monkeypatch.setattr(sweeps, "join_cluster", lambda _: nullcontext(Cluster(torch.device("cpu"), size=processes)))
    monkeypatch.setattr(Cluster, "on_main", lambda _, work: work())
    with refused("out_of_memory", "Lower batch_size") if processes > 1 else nullcontext():
        trials = sweep(data, tmp_path, {"seed": [1, 2]}, **QUICK)
        assert ["out of memory" in trial["error"] for trial in trials] == [True, True]


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "needs a setting to vary"),
        ({"seed": range(257)}, "the limit is 256"),
        ({"epochs": [1, 2]}, "fixed for the whole sweep"),
        ({"alpha": [0, 1]}, "No method in this sweep has a use for alpha"),
        ({"train_blocks": [1, 99]}, "this encoder has 4"),
    ],
)
def test_every_run_is_checked_before_the_first_starts(data, tmp_path, vary, cause):
    with refused("invalid_setting", cause):
        sweep(data, tmp_path / "sweep", vary, **QUICK)
    assert not (tmp_path / "sweep").exists()
