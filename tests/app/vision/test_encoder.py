import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from skulens.vision import Bundle, BundleError, Encoder, read_crop, runtime, turns
from tests.support.pictures import crop
from tests.support.service import wait_for

CROPS = [read_crop(crop(i % 6, seed=i), 224) for i in range(11)]


@pytest.fixture(scope="module")
def encoder(bundle):
    return Encoder(bundle)


def test_an_embedding_is_a_unit_vector_whatever_shares_its_batch_or_thread(encoder):
    together = encoder.embed(CROPS)
    with ThreadPoolExecutor(4) as threads:
        alone = np.concatenate(list(threads.map(lambda crop: encoder.embed([crop]), CROPS)))
    np.testing.assert_allclose(together, alone, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-6)
    assert encoder.embed([]).shape == (0, 512)


def test_waiting_calls_share_bounded_batches_and_a_long_one_takes_turns(bundle):
    encoder, sizes, busy, go_on = Encoder(bundle), [], threading.Event(), threading.Event()

    def hold_the_first(crops, _):
        sizes.append(crops)
        busy.set()
        assert go_on.wait(60)

    encoder.on_batch = hold_the_first
    with ThreadPoolExecutor(4) as threads:
        long = threads.submit(encoder.embed, iter(CROPS))
        assert busy.wait(60)
        short = [threads.submit(encoder.embed, [crop]) for crop in CROPS[:3]]
        wait_for(lambda: len(encoder._waiting) == 3)
        go_on.set()
    assert sizes == [4, 3, 4, 3]
    np.testing.assert_allclose([each.result()[0] for each in short], long.result()[:3], atol=1e-6)


def test_a_scan_waits_for_lookups_that_came_after_it_but_not_for_ever(bundle):
    encoder, sizes, busy, go_on = Encoder(bundle), [], threading.Event(), threading.Event()

    def hold_the_first(crops, seconds):
        sizes.append(crops)
        busy.set()
        assert go_on.wait(60)

    encoder.on_batch = hold_the_first
    with ThreadPoolExecutor(8) as threads:
        threads.submit(encoder.embed, CROPS[:1])
        assert busy.wait(60)
        threads.submit(encoder.embed, CROPS[:2], background=True)
        wait_for(lambda: len(encoder._waiting) == 1)
        for _ in range(6):
            threads.submit(encoder.embed, CROPS[:3])
        wait_for(lambda: len(encoder._waiting) == 7)
        go_on.set()
    assert sizes == [1, 3, 3, 3, 3, 2, 3, 3]


def test_a_batch_that_fails_fails_its_callers_and_no_others(encoder):
    with pytest.raises(RuntimeError):
        encoder.embed([CROPS[0][:9, :9]])
    assert encoder.embed(CROPS[:1]).shape == (1, 512)


def test_the_runtime_for_gpus_gives_the_same_embeddings(encoder, bundle, monkeypatch):
    monkeypatch.setattr(runtime, "CUDA", "CPUExecutionProvider")  # the same calls, but not on a GPU
    other = Encoder(bundle)
    assert other._graph.batch_size > encoder._graph.batch_size
    np.testing.assert_allclose(other.embed(CROPS), encoder.embed(CROPS), atol=1e-5)


def test_the_runtime_loads_neither_torch_nor_telemetry(bundle):
    program = "import sys; from skulens.vision import *; Encoder(Bundle.open(sys.argv[1])); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, bundle.folder], text=True).split()
    assert "openvino" in modules
    assert not [name for name in modules if name == "torch" or "openvino_telemetry" in name]


def test_a_damaged_or_newer_bundle_is_refused_with_the_cause(bundle, tmp_path):
    folder = shutil.copytree(bundle.folder, tmp_path / "kopi å")
    assert Encoder(Bundle.open(folder)).embed(CROPS[:1]).shape == (1, 512)
    with (folder / "model.onnx").open("ab") as graph:
        graph.write(b"\0")
    with pytest.raises(BundleError, match="checksum"):
        Bundle.open(folder)
    (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(BundleError, match="Upgrade skulens"):
        Bundle.open(folder)
    with pytest.raises(BundleError, match="not a readable bundle"):
        Bundle.open(tmp_path / "missing")


def test_a_client_waits_for_one_short_turn_and_not_for_anothers_backlog(bundle, monkeypatch):
    encoder, sizes, busy, go_on = Encoder(bundle), [], threading.Event(), threading.Event()

    def embed_for(key, crops):
        turns.client.set(key)
        return encoder.embed(crops)

    def hold_the_first(crops, _):
        sizes.append(crops)
        busy.set()
        assert go_on.wait(60)

    encoder.on_batch = hold_the_first
    monkeypatch.setattr("skulens.vision.encoder._TURN_SECONDS", 1e-9)  # as if one crop filled a turn
    with ThreadPoolExecutor(4) as threads:
        threads.submit(embed_for, 1, CROPS[:6])
        assert busy.wait(60)
        threads.submit(embed_for, 1, CROPS[:4])
        wait_for(lambda: len(encoder._waiting) == 1)
        threads.submit(embed_for, 2, CROPS[:3])
        wait_for(lambda: len(encoder._waiting) == 2)
        go_on.set()
    assert sizes == [4, 3, 4, 1, 1]
