"""A run from end to end: plan, train, evaluate, report and export. A repeated run does only what is left."""

from contextlib import ExitStack
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from skulens.recipes.errors import TrainingError, invalid_setting
from skulens.recipes.settings import Settings, validate_settings
from skulens_training.embedding.data.audit import Audit, audit_dataset
from skulens_training.embedding.data.dataset import open_dataset
from skulens_training.embedding.defaults import resolve
from skulens_training.embedding.evaluation.evaluator import Evaluator
from skulens_training.embedding.evaluation.protocols import evaluation_effort
from skulens_training.embedding.plan import Plan, Planner
from skulens_training.embedding.results import Result, Trial
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.task import EmbeddingTask
from skulens_training.engine.cluster import Cluster, join_cluster, reporting_out_of_memory
from skulens_training.engine.files import atomically, locked
from skulens_training.engine.loop import Loop
from skulens_training.engine.monitor import Epoch
from skulens_training.engine.progress import Progress, silent, split_progress
from skulens_training.export.bundle import ExportError, export_bundle
from skulens_training.report.page import write_page

Folder = str | PathLike[str]


def train(data: Folder, out: Folder, *, progress: Progress = silent, **settings: Any) -> Result:
    """Train on the dataset in `data`, leave weights, a bundle and a report in `out`, and return the result.

    Raises `TrainingError` if the run cannot start or go on.
    """
    given = validate_settings(settings)
    with join_cluster(given.get("device", Settings.device)) as cluster:
        planning, working = split_progress(progress if cluster.is_main else silent, 1, 49)
        plan = Planner(Path(data), cluster, planning).plan(given)
        return execute_plan(plan, RunFolder(Path(out)), Evaluator(cluster), working)


def evaluate(data: Folder, out: Folder, *, progress: Progress = silent, **settings: Any) -> Result:
    """Run the protocols on the encoder that `encoder` and `weights` name, with no training."""
    return train(data, out, progress=progress, **settings | {"epochs": 0})


def audit(data: Folder, *, progress: Progress = silent, **settings: Any) -> Audit:
    """Return what a run with these settings would find in the dataset, and how it would split it."""
    resolved = resolve(validate_settings(settings), Cluster(torch.device("cpu")))
    return audit_dataset(open_dataset(Path(data), resolved, progress))


def execute_plan(plan: Plan, folder: RunFolder, evaluator: Evaluator, progress: Progress) -> Result:
    """Do what is left of the run in `folder`, and return its result. Every process of the cluster must call this."""
    cluster, settings = evaluator.cluster, plan.settings
    exporting = settings.export and settings.epochs > 0
    if exporting and not find_spec("openvino"):
        remedy = "Turn export off, and do it elsewhere later."
        raise invalid_setting(f"Export needs OpenVINO, which is not installed. {remedy}")

    evaluations = 2 if settings.epochs else 1  # a trained encoder is compared with the untrained one
    effort = evaluations * evaluation_effort(settings) if plan.split else 0
    training, evaluating, finishing = split_progress(progress, settings.epochs, effort, 0.5 if exporting else 0)
    crops = plan.crops(plan.pictures)
    history: list[Epoch] = []

    def begin() -> bool:
        """Claim the folder, and return whether its run is already finished."""
        folder.check_free_for(settings, plan.checksums())
        stack.enter_context(locked(folder.path))
        if not folder.is_finished():
            folder.begin(settings, plan.checksums())
        return folder.is_finished()

    def evaluate_and_save() -> None:
        if history:
            folder.save_weights(plan.method, plan.seen)
        folder.finish(*evaluator.evaluate(plan, history, crops, folder, evaluating))

    def report_and_export() -> Result:
        trial = Trial(varied={}, folder=str(folder.path), result=folder.result(), error=None)
        write_page(folder.report, [trial], featured=trial, evidence=folder.evidence())
        if exporting and not folder.bundle.exists():
            finishing("Exporting the bundle", 0.0)
            export_run(folder)
        return folder.result()

    with ExitStack() as stack:
        if not cluster.on_main(begin):
            with reporting_out_of_memory():
                if settings.epochs:
                    loop = Loop(EmbeddingTask(plan.method, crops, cluster))
                    history += loop.fit(folder.checkpoint(), training, after_epoch=folder.save_history)
                cluster.on_main(evaluate_and_save)
        return cluster.on_main(report_and_export)


def export_run(folder: RunFolder) -> None:
    """Export a run's bundle from its saved weights, so that one machine can train and another export."""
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
