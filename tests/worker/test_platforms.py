"""What differs on Windows and macOS, and on a machine whose GPU cannot be used, tried as far as Linux allows."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from skulens.jobs.files import model_ids_of
from skulens.maintenance import doctor
from skulens.matching.index import hamming
from skulens.recipes.gpus import UNUSED_GPU
from skulens.server import gpus
from skulens.server.subjects import JOB_KINDS
from skulens.storage.links import link_or_copy
from skulens_training.embedding.selection.candidates import RECIPES
from skulens_training.engine import cluster
from skulens_training.engine.progress import silent
from tests.support.databases import on_sqlite
from tests.support.jobs import TRAIN, photos


def test_without_the_privilege_to_link_a_file_or_a_folder_is_copied(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(1314, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    (tmp_path / "a").mkdir()
    (tmp_path / "a/file").write_text("content")
    link_or_copy(tmp_path / "a", tmp_path / "b")
    link_or_copy(tmp_path / "b/file", tmp_path / "c")
    assert (tmp_path / "c").read_text() == "content"
    with pytest.raises(FileExistsError):
        link_or_copy(tmp_path / "a/file", tmp_path / "c")


def test_no_job_loads_faiss_beside_torch():
    others = [kind.runner for kind in JOB_KINDS if kind.name != "export-index"]
    for modules, unwanted in [(others, "faiss"), (["skulens_worker.kinds.export_index"], "torch")]:
        program = (
            f"import sys, skulens_worker.runtime.attempt, {', '.join(modules)}; print({unwanted!r} in sys.modules)"
        )
        assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_on_macos_a_process_with_torch_searches_without_faiss_and_finds_the_same(monkeypatch):
    rows = np.random.default_rng(0).integers(0, 256, (500, 32), np.uint8)
    expected = set(hamming.nearest(rows, rows[3], 40))
    monkeypatch.setattr(hamming.platform, "system", lambda: "Darwin")
    monkeypatch.setitem(sys.modules, "faiss", None)
    assert (set(hamming.nearest(rows, rows[3], 40)), hamming.copy_on_gpu(256)) == (expected, None)


def test_improve_has_an_id_for_every_model_that_it_may_make():
    assert len(set(model_ids_of(1))) > 2 * (len(RECIPES) + 1)


@on_sqlite
def test_a_gpu_that_cannot_be_used_is_named_by_the_job_its_log_and_the_doctor(api, worker, settings, monkeypatch):
    monkeypatch.setattr(cluster, "is_gpu_given", lambda: True)
    monkeypatch.setattr(cluster.torch.cuda, "is_available", lambda: False)
    worker.add_dataset("aisle", photos())
    job = worker.run(api.post("/v1/jobs", json=TRAIN | {"dataset": "aisle", "device": "auto", "compare": False}))
    assert UNUSED_GPU in " ".join(job["result"]["warnings"])
    assert UNUSED_GPU in api.get(f"/v1/jobs/{job['id']}/log").text
    monkeypatch.setattr(gpus, "is_gpu_given", lambda: False)
    (warning,) = doctor.check_installation(settings, clear=False, deep=False, progress=silent).warnings
    assert warning.startswith(f"The worker of {job['id']} said: {UNUSED_GPU}")
