"""A bundle whose products and convolutions take 8-bit integers, with ranges measured on the pictures that it will see.

A transformer has a few channels far larger than the rest, and one range for all would round the others away. So each
channel is centred and scaled first, and the weights are scaled back (SmoothQuant: Xiao et al., 2023). How far is chosen
layer by layer, by the error in its output. A layer that stays too wrong is left as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from skulens.vision.bundle import GRAPH, Bundle, file_sha256, graph_input, write_manifest
from skulens.vision.crops import Crop
from skulens.vision.runtime import Tensor, inner_tensors

_LEVELS = 63  # of a weight, each way. With 8 bits, sums overflow on processors without VNNI
_STRENGTHS = (0.3, 0.5, 0.7, 0.85)
_MOST_ERROR = 0.05  # of a layer's output
_ROWS = 12  # of each picture, on which errors are measured


@dataclass
class _Seen:
    """The input of a layer, with its channels last."""

    lows: list[Tensor] = field(default_factory=list)
    highs: list[Tensor] = field(default_factory=list)
    rows: list[Tensor] = field(default_factory=list)


class _Rounding(NamedTuple):
    """The layer takes `(input - shift) / scale`, rounded to 256 levels of `step`, with 0 at the level `zero`."""

    shift: Tensor
    scale: Tensor
    step: float
    zero: int


def quantise(bundle: Bundle, crops: Sequence[Crop], folder: Path, progress: Callable[[float], None]) -> Bundle | None:
    """Into `folder`. None if there is no layer to quantise. Whether it is still good, and faster, is not checked."""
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
    seen = _observe(bundle, list(layers.values()), crops, lambda done: progress(done / 2))
    writer = _Writer()
    for i, node in enumerate(model.graph.node):
        progress(0.5 + i / len(model.graph.node) / 2)
        if i not in layers:
            writer.nodes.append(node)
        elif node.op_type == "Conv":
            writer.convolution(node, numpy_helper.to_array(weights[node.input[1]]), seen[node.input[0]])
        else:
            writer.product(node, numpy_helper.to_array(weights[node.input[1]]), seen[node.input[0]])
    if not writer.constants:
        return None
    used = {name for node in writer.nodes for name in node.input}
    replaced = {node.input[1] for node in layers.values()} - used
    constants = [each for each in model.graph.initializer if each.name not in replaced] + writer.constants
    graph = helper.make_graph(writer.nodes, model.graph.name, model.graph.input, model.graph.output, constants)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version), folder / GRAPH)
    origin = {**bundle.origin, "quantised": "int8"}
    write_manifest(quantised := replace(bundle, folder=folder, origin=origin, sha256=file_sha256(folder / GRAPH)))
    return quantised


def _observe(
    bundle: Bundle, layers: Sequence[onnx.NodeProto], crops: Sequence[Crop], progress: Callable[[float], None]
) -> dict[str, _Seen]:
    def batches() -> Iterator[Tensor]:
        for i, crop in enumerate(crops):
            progress(i / len(crops))
            yield graph_input(bundle, [crop])

    axes = {node.input[0]: 1 if node.op_type == "Conv" else -1 for node in layers}
    seen, rng = {name: _Seen() for name in axes}, np.random.default_rng(0)
    for tensors in inner_tensors(bundle.folder / GRAPH, list(axes), batches()):
        for (name, axis), tensor in zip(axes.items(), tensors, strict=True):
            rows = np.moveaxis(tensor, axis, -1).reshape(-1, tensor.shape[axis])
            seen[name].lows.append(rows.min(axis=0))
            seen[name].highs.append(rows.max(axis=0))
            seen[name].rows.append(rows[rng.integers(len(rows), size=_ROWS)])
    return seen


def _best_rounding(weights: Tensor, seen: _Seen) -> _Rounding | None:
    low, high, rows = np.min(seen.lows, axis=0), np.max(seen.highs, axis=0), np.concatenate(seen.rows)
    shift, exact = np.median(rows, axis=0), rows @ weights
    reach, heaviest = np.maximum(high - low, 1e-5), np.maximum(np.abs(weights).max(axis=1), 1e-5)

    def rounding(strength: float) -> _Rounding:
        scale = reach**strength / heaviest ** (1 - strength)
        return _Rounding(shift, scale, *_range(((low - shift) / scale).min(), ((high - shift) / scale).max()))

    def error(of: _Rounding) -> float:
        levels, steps = _levels(weights * of.scale[:, None], axis=1)
        inputs = np.round((rows - shift) / of.scale / of.step) * of.step
        wrong = inputs @ (levels * steps) + shift @ weights - exact
        return float(np.linalg.norm(wrong) / max(float(np.linalg.norm(exact)), 1e-12))

    least, best = min(((error(each), each) for each in map(rounding, _STRENGTHS)), key=lambda pair: pair[0])
    return best if least <= _MOST_ERROR else None


def _range(low: float, high: float) -> tuple[float, int]:
    step = max((max(high, 0) - min(low, 0)) / 255, 1e-12)
    return float(step), round(-min(low, 0) / step)


def _levels(weights: Tensor, *, axis: int) -> tuple[NDArray[np.int8], Tensor]:
    """With a step for each index of `axis`."""
    others = tuple(i for i in range(weights.ndim) if i != axis)
    steps = np.maximum(np.abs(weights).max(axis=others, keepdims=True) / _LEVELS, np.float32(1e-12))
    return np.round(weights / steps).astype(np.int8), steps


class _Writer:
    """The new graph, in ONNX's own operators for quantisation, which a runtime fuses into integer kernels."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._inputs: dict[str, str] = {}

    def product(self, node: onnx.NodeProto, weights: Tensor, seen: _Seen) -> None:
        if (rounding := _best_rounding(weights, seen)) is None:
            self.nodes.append(node)
            return
        shift, scale, step, zero = rounding
        scaled = self._node("Add", self._node("Mul", node.input[0], 1 / scale), -shift / scale)
        product = self._node(
            "MatMul", self._rounded(scaled, step, zero), self._weights(weights * scale[:, None], axis=1)
        )
        self.nodes.append(helper.make_node("Add", [product, self._name(shift @ weights)], node.output))

    def convolution(self, node: onnx.NodeProto, weights: Tensor, seen: _Seen) -> None:
        if (source := node.input[0]) not in self._inputs:
            self._inputs[source] = self._rounded(source, *_range(float(np.min(seen.lows)), float(np.max(seen.highs))))
        inputs = [self._inputs[source], self._weights(weights, axis=0), *node.input[2:]]
        self.nodes.append(rounded := helper.make_node("Conv", inputs, node.output))
        rounded.attribute.extend(node.attribute)

    def _rounded(self, source: str, step: float, zero: int) -> str:
        grid = np.array(step, np.float32), np.array(zero, np.uint8)
        return self._node("DequantizeLinear", self._node("QuantizeLinear", source, *grid), *grid)

    def _weights(self, weights: Tensor, *, axis: int) -> str:
        levels, steps = _levels(weights, axis=axis)
        return self._node("DequantizeLinear", levels, steps.ravel(), np.zeros(steps.size, np.int8), axis=axis)

    def _node(self, kind: str, *inputs: str | NDArray[np.number], **attributes: Any) -> str:
        names, output = [self._name(each) for each in inputs], f"int8_node_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _name(self, value: str | NDArray[np.number]) -> str:
        if not isinstance(value, str):
            self.constants.append(numpy_helper.from_array(value, value := f"int8_constant_{len(self.constants)}"))
        return value
