"""The runner that evaluates a model."""

from typing import Any

from skulens.experiments.schemas import LIVE
from skulens.jobs.context import Context, Outcome, subrange
from skulens.jobs.schemas import Output
from skulens.registry.builtin_models import BUILT_IN
from skulens_training import evaluate
from skulens_training.embedding.run_folder import RunFolder
from skulens_worker.steps.checkpoints import RunMirror
from skulens_worker.steps.comparison import Evaluation
from skulens_worker.steps.inputs import bundle_folder, dataset_folder, resolve_setting
from skulens_worker.steps.live_evaluation import evaluate_live


def run(context: Context, *, dataset: str, protocol: str, compare: bool, model: str = "", **settings: Any) -> Outcome:
    """Score a model on a dataset. It runs as the service would run it, unless the protocol has to train it."""
    evaluation_end = 0.55 if compare else 1.0
    data = dataset_folder(context, dataset, subrange(context.report, 0, 0.05))
    if protocol == LIVE:
        return Outcome(evaluate_live(context, data, subrange(context.report, 0.05, 1)))
    preparing, mirror = subrange(context.report, 0.05, 0.1), RunMirror(context)
    if protocol != "fine-tune":
        settings |= {"weights": bundle_folder(context, model, preparing), "encoder": model}
    elif model in BUILT_IN:
        settings |= {"encoder": model, "image_size": BUILT_IN[model].input_size}
    else:
        settings |= {"weights": resolve_setting(context, "weights", model, preparing)}
    with mirror.syncing(subrange(context.report, 0.1, evaluation_end)) as progress:
        result = evaluate(data, mirror.folder, progress=progress, protocols=protocol, **settings)
    evaluation = Evaluation(model, result)
    if compare:
        comparing = subrange(context.report, evaluation_end, 1)
        evaluation.compare(context, bundle_folder(context, model, subrange(comparing, 0, 0)), comparing)
    return Outcome(evaluation.summary(), evaluation.record, outputs={Output.REPORT: RunFolder(mirror.folder).report})
