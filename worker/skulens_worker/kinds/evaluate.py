"""Score a model on a dataset. It runs as the service would run it, unless the protocol has to train it."""

from typing import Any

from skulens.jobs.context import Context, Outcome, between
from skulens.jobs.schemas import Output
from skulens.registry.builtin_models import BUILT_IN
from skulens_training import evaluate
from skulens_training.embedding.run_folder import RunFolder
from skulens_worker.steps.checkpoints import Mirror
from skulens_worker.steps.comparison import Scorecard
from skulens_worker.steps.inputs import bundle_folder, dataset_folder, localised


def run(context: Context, *, dataset: str, model: str, protocol: str, compare: bool, **settings: Any) -> Outcome:
    evaluated = 0.55 if compare else 1.0
    data = dataset_folder(context, dataset, between(context.report, 0, 0.05))
    preparing, mirror = between(context.report, 0.05, 0.1), Mirror(context)
    if protocol != "fine-tune":
        settings |= {"weights": bundle_folder(context, model, preparing), "encoder": model}
    elif model in BUILT_IN:
        settings |= {"encoder": model, "image_size": BUILT_IN[model].input_size}
    else:
        settings |= {"weights": localised(context, "weights", model, preparing)}
    with mirror.following(between(context.report, 0.1, evaluated)) as progress:
        card = Scorecard(model, evaluate(data, mirror.folder, progress=progress, protocols=protocol, **settings))
    if compare:
        comparing = between(context.report, evaluated, 1)
        card.compare(context, bundle_folder(context, model, between(comparing, 0, 0)), comparing)
    return Outcome(card.summary(), card.record, outputs={Output.REPORT: RunFolder(mirror.folder).report})
