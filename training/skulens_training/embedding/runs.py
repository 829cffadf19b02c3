"""A run from end to end: plan, train, judge, report, export. Repeated, it does only what is left."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.settings import Settings, validate_settings
from skulens_training.embedding.data.audit import Audit, audit_dataset
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.dataset import open_dataset
from skulens_training.embedding.data.sampling import encode_labels
from skulens_training.embedding.defaults import resolve
from skulens_training.embedding.evaluation.evaluator import Evaluator
from skulens_training.embedding.evaluation.protocols import evaluation_effort
from skulens_training.embedding.plan import Plan, Planner
from skulens_training.embedding.results import Result, Trial
from skulens_training.embedding.run_folder import RunFolder, locked
from skulens_training.engine.cluster import Cluster, join_cluster
from skulens_training.engine.files import atomically
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import Progress, silent, split_progress
from skulens_training.export.bundle import ExportError, export_bundle
from skulens_training.report.page import write_page

Folder = str | PathLike[str]


def train(data: Folder, out: Folder, *, progress: Progress = silent, **settings: Any) -> Result:
    """Train on the dataset in `data`, and leave weights, a bundle and a report in `out`. Raises `TrainingError`."""
    given = validate_settings(settings)
    with join_cluster(given.get("device", Settings.device)) as cluster:
        planning, working = split_progress(progress if cluster.is_main else silent, 1, 49)
        plan = Planner(Path(data), cluster, planning).plan(given)
        return execute_plan(plan, RunFolder(Path(out)), Evaluator(cluster), working)


def evaluate(data: Folder, out: Folder, *, progress: Progress = silent, **settings: Any) -> Result:
    """Run the protocols on the encoder that `encoder` and `weights` name, with no training."""
    return train(data, out, progress=progress, **settings | {"epochs": 0})


def audit(data: Folder, *, progress: Progress = silent, **settings: Any) -> Audit:
    """What a run with these settings would find in the dataset, and how it would split it."""
    resolved = resolve(validate_settings(settings), Cluster(torch.device("cpu")))
    return audit_dataset(open_dataset(Path(data), resolved, progress))


def execute_plan(plan: Plan, folder: RunFolder, judge: Evaluator, progress: Progress) -> Result:
    cluster, settings = judge.cluster, plan.settings
    exporting = settings.export and settings.epochs > 0
    if exporting and not find_spec("openvino"):
        raise invalid_setting(
            "Export needs OpenVINO, which is not installed. Turn export off, and do it elsewhere later."
        )

    judging = (1 + bool(settings.epochs)) * evaluation_effort(settings) * bool(plan.exam)
    training, examining, finishing = split_progress(progress, settings.epochs, judging, 0.5 * exporting)
    with ExitStack() as stack:

        def begin() -> bool:
            folder.check_free_for(settings, plan.checksums())
            stack.enter_context(locked(folder.path))
            if not folder.is_finished():
                folder.begin(settings, plan.checksums())
            return folder.is_finished()

        def conclude() -> Result:
            trial = Trial(varied={}, folder=str(folder.path), result=folder.result(), error=None)
            write_page(folder.report, [trial], featured=trial, evidence=folder.evidence())
            if exporting and not folder.bundle.exists():
                finishing("Exporting the bundle", 0.0)
                export_run(folder)
            return folder.result()

        if not cluster.on_main(begin):
            with _memory_explained():
                _train_and_judge(plan, folder, judge, training, examining)
        return cluster.on_main(conclude)


def _train_and_judge(plan: Plan, folder: RunFolder, judge: Evaluator, training: Progress, examining: Progress) -> None:
    crops, history = Crops(plan.pictures, plan.settings.image_size, keep=plan.fits_in_memory()), []
    if plan.settings.epochs:
        loop = Loop(plan.method, crops, encode_labels(plan.pictures), judge.cluster)
        history = loop.fit(folder.checkpoint(), training, after_epoch=folder.save_history)

    def finish() -> None:
        if history:
            folder.save_weights(plan.method, plan.seen)
        folder.finish(*judge.judge(plan, history, crops, folder, examining))

    judge.cluster.on_main(finish)


def export_run(folder: RunFolder) -> None:
    """From the saved weights, so that a run trained on one machine can be exported on another."""
    settings, encoder = folder.settings(), folder.encoder()
    origin = {name: str(getattr(settings, name)) for name in ("encoder", "method", "epochs", "seed")}
    with atomically(folder.bundle) as partial:
        partial.mkdir()
        mean, std = encoder.backbone.mean, encoder.backbone.std
        try:
            export_bundle(encoder, partial, input_size=settings.image_size, mean=mean, std=std, origin=origin)
        except (ExportError, torch.onnx.OnnxExporterError) as error:
            cause = str(error).partition("\n")[0]
            raise TrainingError("export_failed", f"{cause} The weights and the report are in {folder.path}.") from error


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        detail = "The GPU ran out of memory. Lower batch_size or image_size, or set train_blocks."
        raise TrainingError("out_of_memory", detail) from error
