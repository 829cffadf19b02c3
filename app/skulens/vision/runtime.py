"""The inference runtime: ONNX Runtime on a GPU, where both are there, and else OpenVINO. Nothing else knows which."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CUDA = "CUDAExecutionProvider"


class Graph(NamedTuple):
    """A compiled ONNX file. It takes one batch at a time, from one thread at a time."""

    run: Callable[[NDArray[np.float32]], NDArray[np.float32]]
    batch_size: int


def load_graph(path: Path, *, threads: int) -> Graph:
    return (_on_gpu(path) if find_spec("onnxruntime") else None) or _on_cpu(path, threads)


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
    return Graph(lambda pixels: np.asarray(session.run(None, {name: pixels})[0]), batch_size=64)


def _on_cpu(path: Path, threads: int) -> Graph:
    # Importing OpenVINO imports its converter, which sends telemetry. We do not need it, and OpenVINO does without.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # the default is 16 bits on some processors, which moves the vectors
        "ENABLE_CPU_PINNING": False,  # several API processes would pin themselves to the same cores
    }
    request = openvino.Core().compile_model(path, "CPU", options).create_infer_request()
    # A larger batch is no faster here. It takes more memory, and keeps the next caller waiting longer.
    return Graph(lambda pixels: np.asarray(request.infer([pixels])[0]), batch_size=4)
