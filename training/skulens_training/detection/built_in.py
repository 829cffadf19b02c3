"""The script that makes the built-in detector, from published ImageNet weights and drawn shelves alone.

    python -m skulens_training.detection.built_in WORK_FOLDER

Repeat the command to resume. It leaves the bundle in WORK_FOLDER/bundle, to be copied over `BUILT_IN_FOLDER`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from joblib import Parallel, delayed

from skulens.annotations import AnnotatedPhoto, read_annotations
from skulens.vision.bundle import Bundle, write_manifest
from skulens_training.detection.bundles import export_network, save_network
from skulens_training.detection.drawing import write_shelves
from skulens_training.detection.network import BACKBONE, DetectorNetwork
from skulens_training.detection.task import PRETRAINING, build_task
from skulens_training.detection.views import Views
from skulens_training.engine.cluster import join_cluster
from skulens_training.engine.files import atomically, write_json
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import Progress, silent
from skulens_training.engine.seeds import seeded

SHELVES, STEPS = 1_600, 5_000
# Real photos score lower than drawn ones, so drawn ones cannot choose it. docs/detector.md says what did.
THRESHOLD = 0.5

_SHELVES_PER_FOLDER = 80


def make_built_in(folder: Path, *, shelves: int = SHELVES, steps: int = STEPS, progress: Progress = silent) -> Bundle:
    """Draw `shelves` photos into `folder`, train on them for `steps`, and return the bundle."""
    progress("Drawing shelves", 0.0)
    batches = [
        range(first, min(first + _SHELVES_PER_FOLDER, shelves)) for first in range(0, shelves, _SHELVES_PER_FOLDER)
    ]
    drawn = Parallel(n_jobs=-1)(delayed(_draw)(folder / "shelves", seeds) for seeds in batches)
    views = Views([photo for photos in drawn for photo in photos])
    with seeded(0):
        network = DetectorNetwork(pretrained=True)
    with join_cluster("auto") as cluster:
        task = build_task(network, views, cluster, PRETRAINING, steps=steps, seed=0)
        Loop(task).fit(folder / "checkpoint.pt", progress, lambda history: write_json(folder / "history.json", history))
    progress("Exporting the bundle", 1.0)
    origin = {"backbone": f"timm/{BACKBONE}", "dataset": f"{shelves} drawn shelves", "steps": str(task.steps)}
    bundle = replace(
        save_network(network, export_network(network.cpu()), folder / "bundle", origin), threshold=THRESHOLD
    )
    write_manifest(bundle)
    return bundle


def _draw(parent: Path, seeds: range) -> list[AnnotatedPhoto]:
    """Return the photos of these seeds, after drawing them unless an earlier call has."""
    folder = parent / f"{seeds.start}-{seeds.stop}"
    if not folder.exists():
        with atomically(folder) as partial:
            write_shelves(partial, seeds)
    annotations = read_annotations(folder)
    assert annotations
    return annotations.photos


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the built-in detector on drawn shelves.")
    parser.add_argument("folder", type=Path, help="Where the shelves, the checkpoint and the bundle go.")
    parser.add_argument("--shelves", type=int, default=SHELVES, help="How many photos to draw.")
    parser.add_argument("--steps", type=int, default=STEPS, help="How many steps to train for.")
    made = make_built_in(
        **vars(parser.parse_args()), progress=lambda stage, _: print(f"{stage:60}", end="\r", flush=True)
    )
    print(f"\nThe bundle is in {made.folder}.")
