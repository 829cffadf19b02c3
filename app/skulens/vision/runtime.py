"""The inference runtime: ONNX Runtime if it finds a GPU, and otherwise OpenVINO. No other module knows which."""

import enum
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

log = logging.getLogger(__name__)

CUDA = "CUDAExecutionProvider"
Tensor = NDArray[np.float32]

_GPU_BATCH_SIZES = (4, 32)


class Arithmetic(enum.StrEnum):
    """The number format in which a CPU computes a graph. Its speed and error depend on the CPU and the graph."""

    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"
    INT8_WEIGHTS = "int8-weights"  # dynamic quantisation of matrix products, which needs no calibration pictures


class Graph(NamedTuple):
    """A compiled ONNX file. It takes one batch at a time, from one thread at a time."""

    run: Callable[[Tensor], Tensor]
    batch_size: int
    arithmetic: Arithmetic | None  # None on a GPU, which computes in float32


def load_graph(path: Path, *, threads: int, arithmetic: Arithmetic = Arithmetic.FLOAT32, singly: bool = False) -> Graph:
    """Compile an ONNX file for the GPU if there is one, and otherwise for the CPU.

    `threads` and `arithmetic` apply only to the CPU. With 0 threads, the runtime chooses how many to use. `singly`
    says that it will be given one picture at a time.
    """
    on_gpu = _on_gpu(path, (1,) if singly else _GPU_BATCH_SIZES) if find_spec("onnxruntime") else None
    return on_gpu or _on_cpu(path, threads, arithmetic)


def processor() -> str:
    """Describe the CPU and the runtime's version, so that machines whose speeds may differ read differently."""
    openvino = _openvino()
    about = [openvino.Core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    return f"{about} {openvino.get_version()}"


def has_bfloat16() -> bool:
    """Return whether this CPU has instructions for bfloat16."""
    return "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def intermediate_tensors(path: Path, names: Sequence[str], batches: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    """Run the graph in float32 on each batch, and yield its intermediate tensors of those names."""
    model = _openvino().Core().read_model(path)
    model.add_outputs(list(names))
    request = _compile(model, 0, Arithmetic.FLOAT32)
    for pixels in batches:
        outputs = request.infer([pixels])
        yield [outputs[name] for name in names]


def _on_gpu(path: Path, sizes: Sequence[int]) -> Graph | None:
    """Load the graph in ONNX Runtime, or return None if that cannot use a GPU."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if CUDA not in onnxruntime.get_available_providers():
        return None
    onnxruntime.preload_dlls()  # CUDA and cuDNN, from their wheels
    options = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}  # TF32 would move the vectors
    # ONNX Runtime plans its convolutions anew whenever the batch's size changes, so each session keeps to one.
    sessions = {size: onnxruntime.InferenceSession(path, providers=[(CUDA, options)]) for size in sizes}
    if CUDA not in sessions[sizes[0]].get_providers():
        log.warning("ONNX Runtime cannot use a GPU here, so this model runs on the CPU. It has logged why.")
        return None
    name = sessions[sizes[0]].get_inputs()[0].name

    def run(pixels: Tensor) -> Tensor:
        size = next(size for size in sizes if size >= len(pixels))
        padded = np.concatenate([pixels, np.zeros((size - len(pixels), *pixels.shape[1:]), pixels.dtype)])
        return np.asarray(sessions[size].run(None, {name: padded})[0])[: len(pixels)]

    return Graph(run, batch_size=sizes[-1], arithmetic=None)


def _on_cpu(path: Path, threads: int, arithmetic: Arithmetic) -> Graph:
    """Load the graph in OpenVINO."""
    model = _openvino().Core().read_model(path)
    if arithmetic == Arithmetic.INT8_WEIGHTS:
        _quantise_weights(model)
    elif arithmetic == Arithmetic.BFLOAT16:
        model = _with_float16_weights(model)
    request = _compile(model, threads, arithmetic)
    # A larger batch is no faster here. It takes more memory, and keeps the next caller waiting longer.
    return Graph(lambda pixels: np.asarray(request.infer([pixels])[0]), batch_size=4, arithmetic=arithmetic)


def _compile(model: Any, threads: int, arithmetic: Arithmetic) -> Any:
    """Compile an OpenVINO model for the CPU, and return an inference request for it."""
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "bf16" if arithmetic == Arithmetic.BFLOAT16 else "f32",
        "ENABLE_CPU_PINNING": False,  # several API processes would pin themselves to the same cores
    }
    return _openvino().Core().compile_model(model, "CPU", options).create_infer_request()


def _with_float16_weights(model: Any) -> Any:
    """Return a copy of the model with float16 weights, or the model itself if no temporary file can be written.

    OpenVINO keeps the original weights in memory beside its bfloat16 copies, and this halves the originals. Saving the
    model is its public way to do so: a conversion that is added by hand gets folded back into float32.
    """
    try:
        with TemporaryDirectory(prefix="skulens-") as folder:
            path = Path(folder) / "model.xml"
            _openvino().save_model(model, path, compress_to_fp16=True)
            return _openvino().Core().read_model(path, config={"ENABLE_MMAP": False})  # or the file would stay in use
    except (OSError, RuntimeError) as error:
        log.warning("The model will take more memory, as the temporary folder cannot hold a copy of it: %s", error)
        return model


def _quantise_weights(model: Any) -> None:
    """Quantise the weights of matrix products to 8 bits a number, in place, with a scale for each output channel.

    The result is the pattern for which OpenVINO has 8-bit kernels.
    """
    ops = _openvino().opset13
    for node in model.get_ordered_ops():
        if node.get_type_name() != "MatMul":
            continue
        source = node.input_value(1).get_node()
        if source.get_type_name() != "Constant" or source.data.ndim != 2 or source.data.dtype != np.float32:
            continue
        axis = int(node.get_transpose_b())
        low, high = source.data.min(axis, keepdims=True, initial=0), source.data.max(axis, keepdims=True, initial=0)
        scale = np.maximum((high - low) / 255, np.float32(1e-20))
        zero_point = np.round(-low / scale)
        levels = (np.round(source.data / scale) + zero_point).clip(0, 255)
        operands = [ops.convert(ops.constant(array.astype(np.uint8)), np.float32) for array in (levels, zero_point)]
        node.input(1).replace_source_output(ops.multiply(ops.subtract(*operands), ops.constant(scale)).output(0))


def _openvino() -> Any:
    """Import OpenVINO on first use, with no telemetry."""
    # Importing OpenVINO imports its converter, which sends telemetry. We do not need it, and OpenVINO does without.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino.opset13

    return openvino
