"""Training a detector further, from end to end: score the one that there is, train for a time, score again, compare."""

import json
import math
import time
from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skulens.annotations import AnnotatedPhoto, read_annotations
from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.vision.bundle import Bundle, BundleError, Task, write_manifest
from skulens.vision.detector import BUILT_IN_FOLDER
from skulens_training.detection.bundles import load_network, save_network
from skulens_training.detection.composition import read_products
from skulens_training.detection.drawing import write_shelves
from skulens_training.detection.evaluation import detect_all, recommend
from skulens_training.detection.metrics import choose_threshold, score
from skulens_training.detection.split import Split, split_photos
from skulens_training.detection.task import FINE_TUNING, DetectionTask, build_task
from skulens_training.detection.views import Views
from skulens_training.engine.cluster import Cluster, join_cluster
from skulens_training.engine.files import atomically, locked, write_json
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import Progress, silent, split_progress

Folder = str | PathLike[str]

_PLAN, _CHECKPOINT, _HISTORY, _BUNDLE, _RESULT = "plan.json", "checkpoint.pt", "history.json", "bundle", "result.json"
_MIN_STEPS = 10
_FIRST_TIMED_STEPS, _MAX_TIMED_STEPS = 3, 200
_TIMED_SHARE = 0.025  # of the budget, which is spent on finding how many steps fit into the rest
_MAX_VIEWS_PER_PHOTO = 600  # past that, a fast machine would only learn a small set by heart
_COMPOSED_PER_MINUTE, _MIN_COMPOSED, _MAX_COMPOSED = 20, 4, 600


def train_detector(
    data: Folder | None,
    out: Folder,
    *,
    start: Folder | None = None,
    products: Folder | None = None,
    minutes: float = 5.0,
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train a detector on the COCO or YOLO set in `data`, leave its bundle in `out`, and return its scores.

    It starts from the bundle `start`, by default the built-in one, which is scored on the same held-out photos. With no
    `data`, it learns from shelves composed of the pictures below `products`. The whole call takes about `minutes`,
    unless `steps` says how long to train. A repeated call does only what is left. Raises `TrainingError`.
    """
    began, folder = time.monotonic(), Path(out)
    if not 0 < minutes < math.inf or (steps is not None and steps < 1) or seed < 0:
        raise invalid_setting("minutes and steps must be above 0, and seed may not be negative.")
    baseline = _open_detector(Path(start or BUILT_IN_FOLDER))
    # Another architecture cannot be trained here, but is still the one to beat.
    built_in = Bundle.open(BUILT_IN_FOLDER)
    loaded = load_network(baseline) or load_network(built_in)
    assert loaded
    network, graph = loaded

    with join_cluster(device) as cluster, ExitStack() as stack:
        shares = (1 if data else 4), 1, 20, 1
        reading, planning, training, scoring = split_progress(progress if cluster.is_main else silent, *shares)

        def read() -> Split:
            stack.enter_context(locked(folder))
            if data is not None:
                return split_photos(_read_photos(Path(data)))
            if products is None:
                raise invalid_setting("Give photos with boxes, or pictures of products to compose shelves of.")
            composed = Path(stack.enter_context(TemporaryDirectory(prefix=".shelves-", dir=folder)))
            _compose(composed, Path(products), minutes, seed, reading)
            return split_photos(_read_photos(composed))

        split = cluster.on_main(read)
        truth, views = [photo.boxes for photo in split.held_out], Views(split.train)
        asked = {"data": split.checksum, "start": baseline.sha256, "minutes": minutes, "steps": steps, "seed": seed}
        plan = cluster.on_main(lambda: _earlier_plan(folder, asked))
        if plan is None:
            scoring_began = time.monotonic()
            before = cluster.on_main(
                lambda: score(detect_all(baseline, split.held_out, planning), truth, baseline.threshold)
            )
            deadline = began + 60 * minutes - (time.monotonic() - scoring_began)  # the second scoring takes as long
            planning("Timing a few steps", 1.0)
            probe = build_task(deepcopy(network), views, cluster, FINE_TUNING, steps=1, seed=seed)
            plan = {
                "asked": asked,
                "baseline": before,
                "steps": steps or _steps_until(deadline, probe, len(split.train)),
            }
            cluster.on_main(lambda: write_json(folder / _PLAN, plan))

        def finish() -> None:
            with atomically(folder / _BUNDLE) as partial:
                bundle = save_network(network, graph, partial, {"steps": str(task.steps), "seed": str(seed)})
                found = detect_all(bundle, split.held_out, scoring)
                # A threshold from composed shelves would be too low for real ones.
                threshold = built_in.threshold if data is None else choose_threshold(found, truth)
                write_manifest(replace(bundle, threshold=threshold))
            metrics, held_out = score(found, truth, threshold), _count(split.held_out)
            recommended, summary = recommend(metrics, plan["baseline"], **held_out, composed=data is None)
            result = {
                "metrics": metrics,
                "baseline": plan["baseline"],
                "threshold": threshold,
                "exam": split.exam,
                "held_out": held_out | {"composed": data is None},
                "trained_on": _count(split.train),
                "steps": task.steps,
                "seconds": round(time.monotonic() - began, 1),
                "hardware": cluster.describe(),
                "recommended": recommended,
                "summary": " ".join(filter(None, [summary, cluster.warning])),
            }
            write_json(folder / _RESULT, result)
            (folder / _CHECKPOINT).unlink()

        if not cluster.on_main((folder / _RESULT).exists):
            task = build_task(network, views, cluster, FINE_TUNING, steps=plan["steps"], seed=seed)
            Loop(task).fit(folder / _CHECKPOINT, training, lambda history: write_json(folder / _HISTORY, history))
            cluster.on_main(finish)
        return cluster.on_main(lambda: dict(json.loads((folder / _RESULT).read_bytes())))


def _open_detector(folder: Path) -> Bundle:
    try:
        bundle = Bundle.open(folder)
    except BundleError as error:
        raise TrainingError("unusable_weights", str(error)) from error
    if bundle.task != Task.DETECTION:
        raise TrainingError("unusable_weights", f"{folder} is for {bundle.task}, and is not a detector.")
    return bundle


def _read_photos(folder: Path) -> list[AnnotatedPhoto]:
    annotations = read_annotations(folder) if folder.is_dir() else None
    if annotations is None:
        raise TrainingError("no_dataset", f"{folder} is not a folder of photos with COCO or YOLO boxes.")
    if annotations.problems and not annotations.photos:
        raise TrainingError("unusable_dataset", f"No photo of {folder} can be used. {annotations.problems[0]}")
    return annotations.photos


def _compose(folder: Path, products: Path, minutes: float, seed: int, progress: Progress) -> None:
    """Compose as many shelves as the time is worth."""
    count = min(max(round(minutes * _COMPOSED_PER_MINUTE), _MIN_COMPOSED), _MAX_COMPOSED)
    progress("Reading the products' pictures", 0.0)
    seeds = range(seed * _MAX_COMPOSED, seed * _MAX_COMPOSED + count)
    write_shelves(folder, seeds, read_products(products), lambda done: progress("Composing shelves", done / count))


def _earlier_plan(folder: Path, asked: dict[str, Any]) -> Any:
    """Return the plan of the run that `folder` holds, or None. Raise `TrainingError` if it holds other work."""
    if not any(not file.name.startswith(".") for file in folder.iterdir()):
        return None
    try:
        plan = json.loads((folder / _PLAN).read_bytes())
        changed = [name for name, value in asked.items() if plan["asked"][name] != value]
    except (OSError, ValueError, LookupError, TypeError):
        raise TrainingError(
            "folder_in_use", f"{folder} holds something that is not a detector's run. Choose another."
        ) from None
    if changed:
        detail = f"{folder} holds a run that differs in {' and '.join(changed)}. Choose another folder, or delete it."
        raise TrainingError("folder_in_use", detail)
    return plan


def _steps_until(deadline: float, probe: DetectionTask, photos: int) -> int:
    """Return how many steps fit before the deadline, by timing some of a throwaway task."""
    cluster: Cluster = probe.cluster
    probe.views.preload()
    Loop(probe).fit(None, silent)  # the first step also chooses kernels

    def time_a_step(steps: int) -> float:
        history = Loop(replace(probe, steps_per_epoch=steps)).fit(None, silent)
        return float(history[-1]["seconds"]) / steps

    seconds = time_a_step(_FIRST_TIMED_STEPS)  # too high, as a loop's start weighs on so few
    longer = cluster.on_main(lambda: min(int(_TIMED_SHARE * (deadline - time.monotonic()) / seconds), _MAX_TIMED_STEPS))
    if longer > _FIRST_TIMED_STEPS:
        seconds = time_a_step(longer)
    enough = _MAX_VIEWS_PER_PHOTO * photos // (probe.batch_size * cluster.size)
    return cluster.on_main(lambda: max(min(int((deadline - time.monotonic()) / seconds), enough), _MIN_STEPS))


def _count(photos: Sequence[AnnotatedPhoto]) -> dict[str, int]:
    return {"photos": len(photos), "boxes": sum(len(photo.boxes) for photo in photos)}
