"""What the kinds `train` and `sweep` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from skulens.jobs.context import Context, Outcome, Report, between
from skulens.jobs.files import model_ids_of
from skulens.jobs.schemas import Output
from skulens.recipes.rules import merge_settings
from skulens.recipes.settings import validate_settings
from skulens.registry.schemas import Source
from skulens.vision import Bundle
from skulens_training.embedding.run_folder import RunFolder
from skulens_worker.steps.comparison import Scorecard
from skulens_worker.steps.inputs import localised
from skulens_worker.steps.models import store_model


def stages(report: Report, *, epochs: int, compare: bool) -> tuple[Report, Report, Report]:
    """For preparing, training and comparing. Their times are guessed in epochs."""
    preparing, training, comparing = 0.2, epochs + 2.5, 1.5 * compare + 0.1
    first, second = (done / (preparing + training + comparing) for done in (preparing, preparing + training))
    return between(report, 0, first), between(report, first, second), between(report, second, 1)


def epochs_of(settings: Mapping[str, Any]) -> int:
    return merge_settings(validate_settings(settings), inherited={}, processes=1).epochs


def local_settings(context: Context, settings: Mapping[str, Any], report: Report) -> dict[str, Any]:
    return {name: localised(context, name, value, report) for name, value in settings.items()}


def with_new_model(
    context: Context, run: RunFolder, report: Report, *, page: Path, extra: Mapping[str, Any] | None = None
) -> Outcome:
    parameters, result = context.job.parameters, run.result()
    card, settings = Scorecard(model_ids_of(context.claim.job)[0], result), result["settings"]
    if parameters["compare"]:
        card.compare(context, run.bundle, report)
    report(1.0, "Storing the model")
    origin = {"dataset": parameters["dataset"], "weights": Path(settings["weights"]).name, "settings": settings}
    origin |= {name: settings[name] for name in ("epochs", "seed")}
    name = parameters.get("name") or f"{settings['encoder']}, {settings['method']} on {parameters['dataset']}"
    row = store_model(context, Bundle.open(run.bundle), run.path, name=name, source=Source.TRAINED, origin=origin)

    def record(session: Session) -> None:
        session.add(row)
        card.record(session)

    return Outcome({**card.summary(), **(extra or {})}, record, outputs={Output.REPORT: page})
