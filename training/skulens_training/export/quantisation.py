"""Post-training quantisation of a bundle's matrix products and convolutions to 8-bit integers.

The range of each layer's input is calibrated on pictures like those that the model will see. A transformer has a few
channels far larger than the rest, and one range for all would round the others away. So each channel is centred and
scaled first, and the weights are scaled back (SmoothQuant: Xiao et al., 2023). The strength of that smoothing, alpha,
is chosen layer by layer, by the error in the layer's output. A layer whose error stays too large is left in float32.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from skulens.vision.bundle import GRAPH, Bundle, file_sha256, graph_input, write_manifest
from skulens.vision.crops import Crop
from skulens.vision.runtime import Tensor, intermediate_tensors

_MAX_WEIGHT_LEVEL = 63  # weights use 7 bits, because with 8 the sums overflow on processors without VNNI
_ALPHAS = (0.3, 0.5, 0.7, 0.85)
_MAX_ERROR = 0.05  # relative to the layer's output
_SAMPLES_PER_CROP = 12  # rows of a layer's input, on which its error is measured


class _Statistics(NamedTuple):
    """What calibration saw of a layer's input."""

    extremes: list[Tensor]  # each crop's minimum and maximum, of shape (channels,)
    samples: list[Tensor]  # some of each crop's rows, of shape (rows, channels)


class _Grid(NamedTuple):
    """The 256 levels that an input is rounded to. They are `step` apart, and the level `zero_point` stands for 0."""

    step: float
    zero_point: int


def quantise(bundle: Bundle, crops: Sequence[Crop], folder: Path, progress: Callable[[float], None]) -> Bundle | None:
    """Write a quantised copy of `bundle` into `folder`, calibrated on `crops`, and return it.

    Returns None if there is no layer to quantise. `progress` is called with the share that is done. The caller must
    check that the copy is still accurate, and faster.
    """
    model = onnx.load(bundle.folder / GRAPH)
    weights = {each.name: each for each in model.graph.initializer if each.data_type == onnx.TensorProto.FLOAT}
    layers = {
        i: node
        for i, node in enumerate(model.graph.node)
        if node.op_type in ("MatMul", "Conv") and node.input[0] not in weights and node.input[1] in weights
        if len(weights[node.input[1]].dims) == (2 if node.op_type == "MatMul" else 4)
    }
    if not layers:
        return None
    statistics = _calibrate(bundle, list(layers.values()), crops, lambda done: progress(done / 2))
    builder = _GraphBuilder()
    for i, node in enumerate(model.graph.node):
        progress(0.5 + i / len(model.graph.node) / 2)
        if i in layers:
            add_layer = builder.add_conv if node.op_type == "Conv" else builder.add_matmul
            add_layer(node, numpy_helper.to_array(weights[node.input[1]]), statistics[node.input[0]])
        else:
            builder.nodes.append(node)
    if not builder.constants:
        return None
    used = {name for node in builder.nodes for name in node.input}
    replaced = {node.input[1] for node in layers.values()} - used
    constants = [each for each in model.graph.initializer if each.name not in replaced] + builder.constants
    graph = helper.make_graph(builder.nodes, model.graph.name, model.graph.input, model.graph.output, constants)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version), folder / GRAPH)
    origin = {**bundle.origin, "quantised": "int8"}
    quantised = replace(bundle, folder=folder, origin=origin, sha256=file_sha256(folder / GRAPH))
    write_manifest(quantised)
    return quantised


def _calibrate(
    bundle: Bundle, layers: Sequence[onnx.NodeProto], crops: Sequence[Crop], progress: Callable[[float], None]
) -> dict[str, _Statistics]:
    """Run the crops through the bundle, and return the statistics of each layer's input, by the input's name."""
    channel_axes = {node.input[0]: 1 if node.op_type == "Conv" else -1 for node in layers}
    statistics = {name: _Statistics(extremes=[], samples=[]) for name in channel_axes}
    rng = np.random.default_rng(0)
    batches = (graph_input(bundle, [crop]) for crop in crops)
    for i, tensors in enumerate(intermediate_tensors(bundle.folder / GRAPH, list(channel_axes), batches)):
        progress(i / len(crops))
        for (name, axis), tensor in zip(channel_axes.items(), tensors, strict=True):
            rows = np.moveaxis(tensor, axis, -1).reshape(-1, tensor.shape[axis])
            statistics[name].extremes.extend([rows.min(axis=0), rows.max(axis=0)])
            statistics[name].samples.append(rows[rng.integers(len(rows), size=_SAMPLES_PER_CROP)])
    return statistics


def _best_smoothing(weights: Tensor, statistics: _Statistics) -> tuple[Tensor, Tensor, _Grid] | None:
    """Return the shift, scale and grid of the alpha with the least error, or None if that error is too large.

    The layer will take `(input - shift) / scale`, rounded to the grid. `weights` has shape (inputs, outputs), and the
    shift and the scale have shape (inputs,).
    """
    low, high = np.min(statistics.extremes, axis=0), np.max(statistics.extremes, axis=0)
    samples = np.concatenate(statistics.samples)
    shift = np.median(samples, axis=0)
    exact = samples @ weights
    input_range, max_weight = np.maximum(high - low, 1e-5), np.maximum(np.abs(weights).max(axis=1), 1e-5)
    candidates = []
    for alpha in _ALPHAS:
        scale = input_range**alpha / max_weight ** (1 - alpha)
        grid = _grid_for(((low - shift) / scale).min(), ((high - shift) / scale).max())
        levels, steps = _weight_levels(weights * scale[:, None], axis=1)
        inputs = np.round((samples - shift) / scale / grid.step) * grid.step
        residual = inputs @ (levels * steps) + shift @ weights - exact
        candidates.append((float(np.linalg.norm(residual) / max(float(np.linalg.norm(exact)), 1e-12)), scale, grid))
    error, scale, grid = min(candidates, key=lambda candidate: candidate[0])
    return (shift, scale, grid) if error <= _MAX_ERROR else None


def _grid_for(low: float, high: float) -> _Grid:
    """Return the grid that covers `low`, `high` and 0."""
    step = max((max(high, 0) - min(low, 0)) / 255, 1e-12)
    return _Grid(float(step), round(-min(low, 0) / step))


def _weight_levels(weights: Tensor, *, axis: int) -> tuple[NDArray[np.int8], Tensor]:
    """Quantise weights symmetrically, and return their integer levels and a step for each index of `axis`."""
    others = tuple(i for i in range(weights.ndim) if i != axis)
    steps = np.maximum(np.abs(weights).max(axis=others, keepdims=True) / _MAX_WEIGHT_LEVEL, np.float32(1e-12))
    return np.round(weights / steps).astype(np.int8), steps


class _GraphBuilder:
    """The new graph, in ONNX's QuantizeLinear and DequantizeLinear nodes, which a runtime fuses into integer kernels.

    Each private method adds to the graph, and returns the name of the value that it added.
    """

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._conv_inputs: dict[str, str] = {}  # convolutions that share an input also share its quantised copy

    def add_matmul(self, node: onnx.NodeProto, weights: Tensor, statistics: _Statistics) -> None:
        """Add a smoothed and quantised copy of a MatMul node, or the node itself if the error would be too large."""
        smoothing = _best_smoothing(weights, statistics)
        if smoothing is None:
            self.nodes.append(node)
            return
        shift, scale, grid = smoothing
        smoothed = self._node("Add", self._node("Mul", node.input[0], 1 / scale), -shift / scale)
        product = self._node("MatMul", self._input(smoothed, grid), self._weights(weights * scale[:, None], axis=1))
        self.nodes.append(helper.make_node("Add", [product, self._constant(shift @ weights)], node.output))

    def add_conv(self, node: onnx.NodeProto, weights: Tensor, statistics: _Statistics) -> None:
        """Add a quantised copy of a Conv node, with one range for all of its input's channels."""
        source = node.input[0]
        if source not in self._conv_inputs:
            grid = _grid_for(float(np.min(statistics.extremes)), float(np.max(statistics.extremes)))
            self._conv_inputs[source] = self._input(source, grid)
        inputs = [self._conv_inputs[source], self._weights(weights, axis=0), *node.input[2:]]
        self.nodes.append(onnx.NodeProto(op_type="Conv", input=inputs, output=node.output, attribute=node.attribute))

    def _input(self, source: str, grid: _Grid) -> str:
        parameters = np.array(grid.step, np.float32), np.array(grid.zero_point, np.uint8)
        return self._node("DequantizeLinear", self._node("QuantizeLinear", source, *parameters), *parameters)

    def _weights(self, weights: Tensor, *, axis: int) -> str:
        levels, steps = _weight_levels(weights, axis=axis)
        return self._node("DequantizeLinear", levels, steps.ravel(), np.zeros(steps.size, np.int8), axis=axis)

    def _node(self, op_type: str, *inputs: str | NDArray[np.number], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"int8_node_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def _constant(self, value: NDArray[np.number]) -> str:
        self.constants.append(numpy_helper.from_array(value, f"int8_constant_{len(self.constants)}"))
        return self.constants[-1].name
