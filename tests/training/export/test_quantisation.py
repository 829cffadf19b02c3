import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from skulens.vision import Bundle, Encoder, read_crop, runtime
from skulens_training.export.quantisation import quantise
from tests.support.jobs import bundle_in, linear_bundle
from tests.support.pictures import crop


def with_loud_channels(graph):
    """As in a transformer: a few inputs are a thousand times the rest, and their weights as much smaller."""
    gain = np.where(np.arange(192) % 50, 1, 1000).astype(np.float32)
    graph.initializer[0].CopyFrom(
        numpy_helper.from_array(numpy_helper.to_array(graph.initializer[0]) / gain[:, None], "w")
    )
    graph.initializer.append(numpy_helper.from_array(gain, "gain"))
    graph.node[1].input[0] = "loud"
    graph.node.insert(1, helper.make_node("Mul", ["flat", "gain"], ["loud"]))


@pytest.mark.parametrize("kind", ["convolutions", "loud channels"])
def test_a_quantised_bundle_is_smaller_and_agrees_on_other_pictures_in_both_runtimes(
    bundle, tmp_path, monkeypatch, kind
):
    bundle = bundle if kind == "convolutions" else bundle_in(tmp_path, linear_bundle(edit=with_loud_channels))
    crops = [read_crop(crop(i % 6, i), bundle.input_size) for i in range(30)]
    quantised = Bundle.open(quantise(bundle, crops[:24], tmp_path / "int8", lambda _: None).folder)
    onnx.checker.check_model(graph := quantised.folder / "model.onnx")
    assert graph.stat().st_size < 0.5 * (bundle.folder / "model.onnx").stat().st_size
    exact = Encoder(bundle).embed(crops[24:])
    assert np.vecdot(Encoder(quantised).embed(crops[24:]), exact).min() > 0.95
    monkeypatch.setattr(runtime, "CUDA", "CPUExecutionProvider")
    assert np.vecdot(Encoder(quantised).embed(crops[24:]), exact).min() > 0.95


def test_a_quantised_bundle_has_nothing_more_to_quantise(tmp_path):
    crops = [read_crop(crop(i), 8) for i in range(6)]
    once = quantise(bundle_in(tmp_path, linear_bundle()), crops, tmp_path / "once", lambda _: None)
    assert quantise(once, crops, tmp_path / "twice", lambda _: None) is None
