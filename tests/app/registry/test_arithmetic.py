import numpy as np
import pytest

from skulens.core.settings import Settings
from skulens.registry.arithmetic import Trial, choose, load_encoder
from skulens.vision import Encoder, read_crop
from skulens.vision.runtime import has_bfloat16
from tests.support.jobs import bundle_in, linear_bundle
from tests.support.pictures import crop


@pytest.mark.parametrize(
    ("half", "weights", "chosen"),
    [
        (Trial(0.1, 0.001), Trial(0.09, 0.004), "bfloat16"),
        (Trial(0.1, 0.001), Trial(0.07, 0.004), "int8-weights"),
        (Trial(0.1, 0.5), Trial(0.15, 0.004), "int8-weights"),
        (Trial(0.1, np.nan), Trial(0.3, 0.004), "float32"),
        (Trial(0.19, 0.001), Trial(0.01, 0.03), "float32"),
    ],
)
def test_only_what_agrees_and_is_clearly_faster_is_chosen(half, weights, chosen):
    assert choose({"float32": Trial(0.2, 0), "bfloat16": half, "int8-weights": weights}) == chosen


def test_the_choice_is_made_once_and_keeps_the_embeddings(bundle, tmp_path, monkeypatch):
    settings, crops = Settings(cache_dir=tmp_path, arithmetic="auto"), [read_crop(crop(i), 224) for i in range(6)]
    first = load_encoder(bundle, settings)
    assert np.vecdot(first.embed(crops), Encoder(bundle).embed(crops)).min() > 0.995
    monkeypatch.delattr("skulens.registry.arithmetic._run_trials")
    assert load_encoder(bundle, settings).arithmetic == first.arithmetic


def test_rounded_weights_move_an_embedding_a_little_whatever_its_batch(tmp_path):
    bundle, crops = bundle_in(tmp_path, linear_bundle()), [read_crop(crop(i), 8) for i in range(6)]
    encoder = load_encoder(bundle, Settings(arithmetic="int8-weights"))
    rounded = encoder.embed(crops)
    assert 1e-5 < np.abs(rounded - Encoder(bundle).embed(crops)).max() < 0.02
    np.testing.assert_allclose(rounded[:1], encoder.embed(crops[:1]), atol=1e-6)


@pytest.mark.skipif(not has_bfloat16(), reason="needs a processor with bfloat16")
def test_bfloat16_moves_an_embedding_a_little(bundle):
    crops = [read_crop(crop(i), 224) for i in range(6)]
    assert (
        0.995 < np.vecdot(Encoder(bundle, arithmetic="bfloat16").embed(crops), Encoder(bundle).embed(crops)).min() < 1
    )


@pytest.mark.skipif(not has_bfloat16(), reason="needs a processor with bfloat16")
def test_bfloat16_leaves_no_temporary_file_and_does_without_one(tmp_path, monkeypatch, caplog):
    bundle, crops = bundle_in(tmp_path, linear_bundle()), [read_crop(crop(i), 8) for i in range(6)]
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    usual = Encoder(bundle, arithmetic="bfloat16").embed(crops)
    assert not list(temporary.iterdir())
    assert "more memory" not in caplog.text
    temporary.rmdir()
    assert np.vecdot(Encoder(bundle, arithmetic="bfloat16").embed(crops), usual).min() > 0.999
    assert "more memory" in caplog.text
