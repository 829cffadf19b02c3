"""The part of a job that depends on a model's task, with one module for each task.

Its `check(bundle)` raises `BundleError` unless an uploaded bundle runs as its manifest says. Its `prepare(context,
model, bundle, report)` does all that must come before the model is activated, and returns an `Outcome` whose `record`
commits with the switch.
"""

from types import ModuleType

from skulens.vision.bundle import Task
from skulens_worker.tasks import detection, embedding

TASKS: dict[str, ModuleType] = {Task.EMBEDDING: embedding, Task.DETECTION: detection}
