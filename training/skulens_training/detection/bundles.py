"""A detector's network as a bundle, and back.

The graph keeps every weight under its name in torch. So a bundle is all that further training needs, and a trained
network is saved by replacing the weights of the graph that it came from, in a second and not a minute.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from skulens.vision.bundle import GRAPH, Bundle, Task, file_sha256, write_manifest
from skulens.vision.detector import SIDE_MULTIPLE
from skulens_training.detection.network import MEAN, STD, DetectorNetwork, ServedDetector

if TYPE_CHECKING:
    from onnx import ModelProto

ARCHITECTURE = "mobilenetv3-fpn-1"  # in a bundle's origin, if `load_network` can read it
FIRST_SIDE = 448


def export_network(network: DetectorNetwork) -> "ModelProto":
    """Trace the network into a graph that takes pictures of any size."""
    height, width = (SIDE_MULTIPLE * torch.export.Dim(name, min=1, max=128) for name in ("rows", "columns"))
    program = torch.onnx.export(
        ServedDetector(network).eval(),
        (torch.zeros(1, 3, 4 * SIDE_MULTIPLE, 6 * SIDE_MULTIPLE),),
        input_names=["pixels"],
        output_names=["cells"],
        dynamic_shapes=({2: height, 3: width},),
        optimize=False,  # which would fold the batch norms away. The serving runtime does that itself
        verbose=False,
    )
    assert program
    model: ModelProto = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with this machine's paths
    return model


def load_network(bundle: Bundle) -> tuple[DetectorNetwork, "ModelProto"] | None:
    """Return a bundle's network and its graph, or None if it is of another architecture."""
    import onnx

    if bundle.origin.get("architecture") != ARCHITECTURE:
        return None
    model, served = onnx.load(bundle.folder / GRAPH, load_external_data=False), ServedDetector(DetectorNetwork())
    given = {weight.name: weight for weight in model.graph.initializer}
    own = {name: value for name, value in served.state_dict().items() if value.is_floating_point()}
    if any(name not in given or tuple(given[name].dims) != value.shape for name, value in own.items()):
        return None
    for name, value in own.items():
        value.copy_(torch.tensor(onnx.numpy_helper.to_array(given[name])))
    return served.network, model


def save_network(network: DetectorNetwork, model: "ModelProto", folder: Path, origin: Mapping[str, str]) -> Bundle:
    """Write a bundle of the graph `model` with the network's weights, and return it. It has no threshold yet."""
    import onnx

    weights = ServedDetector(network).state_dict()
    for weight in model.graph.initializer:
        if weight.name in weights:
            weight.CopyFrom(onnx.numpy_helper.from_array(weights[weight.name].cpu().contiguous().numpy(), weight.name))
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / GRAPH)
    bundle = Bundle(
        folder=folder,
        task=Task.DETECTION,
        input_size=FIRST_SIDE,
        mean=list(MEAN),
        std=list(STD),
        origin={**origin, "architecture": ARCHITECTURE},
        sha256=file_sha256(folder / GRAPH),
    )
    write_manifest(bundle)
    return bundle
