"""The two lists that put the service together: what each subject stores, and the kinds of job."""

from skulens.calibration import jobs as calibration_jobs
from skulens.calibration import tables as calibration
from skulens.catalogue import tables as catalogue
from skulens.datasets import jobs as dataset_jobs
from skulens.datasets import tables as datasets
from skulens.experiments import detector_jobs, weights
from skulens.experiments import jobs as experiment_jobs
from skulens.history import jobs as history_jobs
from skulens.history import tables as history
from skulens.imports import jobs as import_jobs
from skulens.jobs.files import subject_for
from skulens.keys import tables as keys
from skulens.outcomes import tables as outcomes
from skulens.planograms import tables as planograms
from skulens.receipts import tables as receipts
from skulens.registry import jobs as model_jobs
from skulens.registry import tables as registry
from skulens.review import tables as review
from skulens.scans import tables as scans
from skulens.webhooks import tables as webhooks

JOB_KINDS = [
    experiment_jobs.TRAIN,
    experiment_jobs.SWEEP,
    experiment_jobs.EVALUATE,
    experiment_jobs.IMPROVE,
    detector_jobs.TRAIN_DETECTOR,
    calibration_jobs.CALIBRATE,
    dataset_jobs.ADD_DATASET,
    import_jobs.IMPORT,
    import_jobs.EXPORT_CATALOGUE,
    history_jobs.UNDO_IMPORT,
    model_jobs.ADD_MODEL,
    model_jobs.ACTIVATE,
    model_jobs.EXPORT_BUILT_IN,
    model_jobs.EXPORT_INDEX,
]

SUBJECTS = [
    catalogue.SUBJECT,
    history.SUBJECT,
    datasets.SUBJECT,
    registry.SUBJECT,
    weights.SUBJECT,
    calibration.SUBJECT,
    review.SUBJECT,
    planograms.SUBJECT,
    scans.SUBJECT,
    outcomes.SUBJECT,
    keys.SUBJECT,
    receipts.SUBJECT,
    webhooks.SUBJECT,
    subject_for(JOB_KINDS),
]
