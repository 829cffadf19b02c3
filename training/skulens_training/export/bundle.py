"""ONNX export. `export_graph` serves any network, and `export_bundle` adds an encoder's manifest and check."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from skulens.vision.bundle import GRAPH, Bundle, file_sha256, graph_input, write_manifest
from skulens.vision.encoder import Encoder

MIN_AGREEMENT = 0.9999  # cosine between the exported and the original embedding


class ExportError(RuntimeError):
    """The error for an exported graph that does not compute what its module does."""


def export_graph(module: nn.Module, file: Path, *, input_size: int, output_names: Sequence[str]) -> None:
    """Write any network of square pictures as one ONNX file, with an input `pixels` that takes any batch size."""
    logging.getLogger("onnxscript").setLevel(logging.ERROR)  # it warns of optimisations that it skips
    torch.onnx.export(
        module.eval(),
        (torch.zeros(2, 3, input_size, input_size),),
        file,
        input_names=["pixels"],
        output_names=output_names,
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        external_data=False,
        verbose=False,
    )


def export_bundle(
    module: nn.Module,
    folder: Path,
    *,
    input_size: int,
    mean: Sequence[float],
    std: Sequence[float],
    origin: Mapping[str, str],
) -> Bundle:
    """Write the encoder `module` into `folder`, and return the bundle.

    The manifest is written last, once the serving runtime is seen to agree with torch. If it does not, `ExportError` is
    raised.
    """
    export_graph(module, folder / GRAPH, input_size=input_size, output_names=["features"])
    with torch.inference_mode():
        dimension = module(torch.zeros(2, 3, input_size, input_size)).shape[1]
    bundle = Bundle(
        folder=folder,
        input_size=input_size,
        mean=list(mean),
        std=list(std),
        dimension=dimension,
        origin=dict(origin),
        sha256=file_sha256(folder / GRAPH),
    )
    _check_agreement(module, bundle)
    write_manifest(bundle)
    return bundle


def _check_agreement(module: nn.Module, bundle: Bundle) -> None:
    # Three crops, where the export saw two, so that a batch size baked into the graph shows.
    crops = list(np.random.default_rng(0).integers(0, 256, (3, bundle.input_size, bundle.input_size, 3), np.uint8))
    with torch.inference_mode():
        original = nn.functional.normalize(module(torch.from_numpy(graph_input(bundle, crops)))).numpy()
    agreement = (Encoder(bundle).embed(crops) * original).sum(axis=1).min()
    if not agreement >= MIN_AGREEMENT:
        raise ExportError(f"The exported encoder disagrees with its torch original (cosine {agreement:.5f}).")
