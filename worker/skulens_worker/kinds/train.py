"""The runner that trains an encoder."""

from typing import Any

from skulens.jobs.context import Context, Outcome
from skulens_training import train
from skulens_training.embedding.run_folder import RunFolder
from skulens_worker.steps.training import TrainingJob, count_epochs, trainer_settings


def run(context: Context, **parameters: Any) -> Outcome:
    """Train an encoder on a dataset, and register it as a model."""
    job = TrainingJob(context, epochs=count_epochs(trainer_settings(parameters)))
    job.call_trainer(train)
    folder = RunFolder(job.folder)
    return job.register(folder, page=folder.report)
