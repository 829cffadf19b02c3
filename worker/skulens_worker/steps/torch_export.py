"""Exporting a built-in encoder's weights, which is the only use of torch in the jobs that do not train."""

import os
import sys
from pathlib import Path

from skulens.core.processes import follow_parent, start_child
from skulens.jobs.context import JobFailed
from skulens.registry.builtin_models import BUILT_IN


def export_weights(name: str, weights: Path, folder: Path) -> None:
    """Write a built-in encoder's bundle into an empty folder, in a child process unless torch is loaded already.

    The job is then spared torch's memory, and can use FAISS, whose OpenMP runtime clashes with torch's on macOS.
    """
    if "torch" in sys.modules:
        return _export(name, weights, folder)
    with start_child(__name__, name, str(weights), str(folder)) as child:
        if status := child.wait():
            remedy = "Check that the cache folder has room, and that there is enough memory. The worker's log has more."
            raise JobFailed("export_failed", f"Exporting {name} ended with status {status}. {remedy}")
    return None


def _export(name: str, weights: Path, folder: Path) -> None:
    from skulens_training.backbones import build_backbone
    from skulens_training.export.bundle import export_bundle

    encoder = BUILT_IN[name]
    module = build_backbone(name, weights=weights, image_size=encoder.input_size)
    origin = {"encoder": name, "repository": encoder.repository, "revision": encoder.revision}
    export_bundle(module, folder, input_size=encoder.input_size, mean=encoder.mean, std=encoder.std, origin=origin)


if __name__ == "__main__":
    follow_parent(lambda: os._exit(1))
    _export(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
