"""The inference runtime. Nothing else knows which one it is."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Graph = Callable[[NDArray[np.float32]], NDArray[np.float32]]


def load_graph(path: Path, *, threads: int) -> Graph:
    """Compile an ONNX file for this CPU. The result takes one batch at a time, from one thread at a time."""
    # Importing OpenVINO imports its converter, which sends telemetry. We do not need it, and OpenVINO does without.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    options = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # the default is 16 bits on some processors, which moves the vectors
        "ENABLE_CPU_PINNING": False,  # several API processes would pin themselves to the same cores
    }
    request = openvino.Core().compile_model(path, "CPU", options).create_infer_request()

    def run(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(request.infer([pixels])[0])

    return run
