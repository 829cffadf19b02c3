"""A real detector that is quick to make: it finds a box of 48 pixels wherever the picture is bright."""

import io
import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from skulens.storage import content_hash


def detector_bundle(*, stride=8, gain=1.0, size=("height", "width"), **manifest):
    """The files of its bundle. A cell's score is its mean brightness, times `gain`."""
    weights = np.zeros((5, 3, stride, stride), np.float32)
    weights[0] = 0.999 * gain / (3 * stride**2)
    constants = {"w": weights, "b": np.array([0, 24, 24, 24, 24], np.float32)}
    graph = helper.make_graph(
        [helper.make_node("Conv", ["pixels", "w", "b"], ["map"], strides=[stride, stride])],
        "bright",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [1, 3, *size])],
        [helper.make_tensor_value_info("map", TensorProto.FLOAT, [1, 5, "rows", "columns"])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    content = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10).SerializeToString()
    fixed = {"format": 1, "task": "detection", "input_size": 96, "mean": [0] * 3, "std": [1] * 3, "threshold": 0.5}
    manifest = fixed | {"origin": {}, "sha256": content_hash(io.BytesIO(content))} | manifest
    return {"model.onnx": content, "manifest.json": json.dumps(manifest)}


def result_of(ap50, *, exam="one", baseline=0.5):
    """As much of the trainer's result as the registry reads."""
    held_out = {"photos": 3, "boxes": 12, "composed": False}
    metrics = {"ap50": ap50, "precision": 0.9, "recall": 0.8, "f1": 0.85}
    return {"metrics": metrics, "baseline": metrics | {"ap50": baseline}, "exam": exam, "held_out": held_out}
