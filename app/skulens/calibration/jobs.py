"""The job kind that refits the active encoder's matcher."""

from skulens.jobs.kinds import JobKind, JobRequest


class Calibrate(JobRequest):
    """A job that refits the active model's metric and confidence now."""


CALIBRATE = JobKind(name="calibrate", request=Calibrate, runner="skulens_worker.kinds.calibrate", submittable=True)
