"""Train an encoder on a dataset, and register it as a model."""

from typing import Any

from skulens.jobs.context import Context, Outcome
from skulens_training import train
from skulens_training.embedding.run_folder import RunFolder
from skulens_worker.steps.checkpoints import Mirror
from skulens_worker.steps.inputs import dataset_folder
from skulens_worker.steps.process_group import with_followers
from skulens_worker.steps.training import epochs_of, local_settings, stages, with_new_model


def run(
    context: Context, *, dataset: str, compare: bool, processes: int, name: str | None = None, **settings: Any
) -> Outcome:
    preparing, training, comparing = stages(context.report, epochs=epochs_of(settings), compare=compare)
    mirror = Mirror(context)
    arguments = {"data": str(dataset_folder(context, dataset, preparing)), "out": str(mirror.folder)}
    arguments |= local_settings(context, settings, preparing)
    with mirror.following(training) as progress, with_followers(processes, "train", arguments):
        train(**arguments, progress=progress)
    folder = RunFolder(mirror.folder)
    return with_new_model(context, folder, comparing, page=folder.report)
