"""Two real processes under torchrun, on the CPU."""

import json
import subprocess
import sys

import pytest
import torch

from skulens_training import sweep
from skulens_training.embedding import augmentation
from tests.support.service import free_port
from tests.support.training import QUICK, weights_of

# With no batch norm and no augmentation, how a batch is shared out must not matter.
SETTINGS = QUICK | {"encoder": "test_vit", "optimizer": "sgd", "learning_rate": 0.002, "queries": "test"}
VARY = {"method": ["simclr", "moco", "cross-entropy", "cs-scl-overlap"]}
PROGRAM = f"""
import sys
from skulens_training.embedding import augmentation
from skulens_training import sweep
augmentation.POLICIES["retail"] = augmentation.Policy()
sweep(*sys.argv[1:], {VARY}, **{SETTINGS})
"""


def torchrun(*arguments):
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.mark.large
def test_two_processes_learn_what_one_does_from_the_whole_batch(data, tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    ended = torchrun(tmp_path / "program.py", data, tmp_path / "two")
    assert ended.returncode == 0, ended.stderr
    monkeypatch.setitem(augmentation.POLICIES, "retail", augmentation.Policy())
    trials = sweep(data, tmp_path / "one", VARY, **SETTINGS)
    assert [trial["error"] for trial in trials] == [None] * 4
    for name in VARY["method"]:
        one, two = (weights_of(tmp_path / each / f"method={name}") for each in ("one", "two"))
        torch.testing.assert_close(one, two, atol=2e-6, rtol=1e-4)


@pytest.mark.large
def test_the_command_runs_under_torchrun_and_answers_once(data, tmp_path):
    options = "--method byol --encoder test_resnet --weights random --image-size 32 --epochs 2 --batch-size 9"
    protocols = "--protocols fine-tune --fine-tune-epochs 1 --device cpu --no-export --json"
    ended = torchrun(
        "-m", "--", "skulens_training", "run", data, "--out", tmp_path, *options.split(), *protocols.split()
    )
    assert ended.returncode == 0, ended.stderr
    result = json.loads(ended.stdout)
    assert (result["settings"]["batch_size"], "2 processes" in result["machine"]) == (8, True)
