"""The inference runtime: ONNX Runtime on a GPU, where both are there, and else OpenVINO. Nothing else knows which."""

import enum
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CUDA = "CUDAExecutionProvider"


Tensor = NDArray[np.float32]


class Arithmetic(enum.StrEnum):
    """How a CPU computes a graph. Which is fastest, and how far it moves the embeddings, depends on both."""

    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"
    INT8_WEIGHTS = "int8-weights"  # of matrix products, whose inputs are rounded as they come; it needs no pictures


class Graph(NamedTuple):
    """A compiled ONNX file. It takes one batch at a time, from one thread at a time."""

    run: Callable[[Tensor], Tensor]
    batch_size: int
    arithmetic: Arithmetic | None  # None on a GPU, which computes in float32


def load_graph(path: Path, *, threads: int, arithmetic: Arithmetic = Arithmetic.FLOAT32) -> Graph:
    return (_on_gpu(path) if find_spec("onnxruntime") else None) or _on_cpu(path, threads, arithmetic)


def processor() -> str:
    """The CPU and the runtime, in words that differ where speeds may."""
    openvino = _openvino()
    about = [openvino.Core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    return f"{about} {openvino.get_version()}"


def has_bfloat16() -> bool:
    return "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def inner_tensors(path: Path, names: Sequence[str], batches: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    """For each batch, what the graph computes under those names."""
    model = _openvino().Core().read_model(path)
    model.add_outputs(list(names))
    request = _compile(model, 0, Arithmetic.FLOAT32)
    for pixels in batches:
        outputs = request.infer([pixels])
        yield [outputs[name] for name in names]


def _on_gpu(path: Path) -> Graph | None:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if CUDA not in onnxruntime.get_available_providers():
        return None
    onnxruntime.preload_dlls()  # CUDA and cuDNN, from their wheels
    options = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}  # TF32 would move the vectors
    session = onnxruntime.InferenceSession(path, providers=[(CUDA, options)])
    if CUDA not in session.get_providers():  # there is no GPU, and it has logged why
        return None
    name = session.get_inputs()[0].name
    return Graph(lambda pixels: np.asarray(session.run(None, {name: pixels})[0]), batch_size=64, arithmetic=None)


def _on_cpu(path: Path, threads: int, arithmetic: Arithmetic) -> Graph:
    model = _openvino().Core().read_model(path)
    if arithmetic == Arithmetic.INT8_WEIGHTS:
        _round_weights(model)
    elif arithmetic == Arithmetic.BFLOAT16:  # or the weights would stay in memory in float32 as well
        import_module("openvino._offline_transformations").compress_model_transformation(model)
    request = _compile(model, threads, arithmetic)
    # A larger batch is no faster here. It takes more memory, and keeps the next caller waiting longer.
    return Graph(lambda pixels: np.asarray(request.infer([pixels])[0]), batch_size=4, arithmetic=arithmetic)


def _compile(model: Any, threads: int, arithmetic: Arithmetic) -> Any:
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "bf16" if arithmetic == Arithmetic.BFLOAT16 else "f32",
        "ENABLE_CPU_PINNING": False,  # several API processes would pin themselves to the same cores
    }
    return _openvino().Core().compile_model(model, "CPU", options).create_infer_request()


def _round_weights(model: Any) -> None:
    """Into the pattern for which OpenVINO has 8-bit products. NNCF makes the same, but it imports torch."""
    ops = _openvino().opset13
    for node in model.get_ordered_ops():
        if node.get_type_name() != "MatMul":
            continue
        source = node.input_value(1).get_node()
        if source.get_type_name() != "Constant" or source.data.ndim != 2 or source.data.dtype != np.float32:
            continue
        weights, axis = source.data, int(node.get_transpose_b())
        low, high = (extreme(axis, keepdims=True, initial=0) for extreme in (weights.min, weights.max))
        step = np.maximum((high - low) / 255, np.float32(1e-20))
        zero = np.round(-low / step)
        levels, zeros = (
            ops.convert(ops.constant(each.astype(np.uint8)), np.float32)
            for each in ((np.round(weights / step) + zero).clip(0, 255), zero)
        )
        node.input(1).replace_source_output(ops.multiply(ops.subtract(levels, zeros), ops.constant(step)).output(0))


def _openvino() -> Any:
    # Importing OpenVINO imports its converter, which sends telemetry. We do not need it, and OpenVINO does without.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino.opset13

    return openvino
