"""The runner that looks for a better encoder, with no settings given."""

import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import VECTOR_TYPE, EmbeddingRow, ReferenceRow
from skulens.jobs.context import Context, JobFailed, Outcome, Report, subrange
from skulens.matching.references import Flags
from skulens.registry.active import active_id, draft_for
from skulens.registry.arithmetic import load_encoder
from skulens.registry.schemas import Score, Source
from skulens.registry.service import add_scores
from skulens.registry.tables import ModelRow
from skulens.vision import Bundle
from skulens_training.embedding.run_folder import RunFolder
from skulens_training.embedding.selection.model_selection import QUANTISED, Candidate, ExistingModel, ModelSelection
from skulens_training.embedding.selection.recommendation import is_better_draft, recommend
from skulens_training.engine.cluster import join_cluster
from skulens_worker.steps.checkpoints import RunMirror
from skulens_worker.steps.inputs import bundle_folder, dataset_folder
from skulens_worker.steps.models import is_whole_run, store_model
from skulens_worker.steps.scan_crops import read_scan_crops


def run(context: Context, *, dataset: str, minutes: float, teacher: str) -> Outcome:
    """Train and compare candidates for about `minutes`, register the finalists, and recommend one."""
    preparing, mirror = subrange(context.report, 0, 0.03), RunMirror(context)
    with context.db.read() as session:
        draft = draft_for(session, active := active_id(session))
    compared = dict.fromkeys(filter(None, [active, teacher, draft]))
    existing = {model: _load_existing(context, model, preparing) for model in compared}
    deadline = time.monotonic() + 60 * minutes  # after any download
    data = dataset_folder(context, dataset, subrange(preparing, 1, 1))
    crops, taught = read_scan_crops(context, teacher, subrange(preparing, 1, 1))
    existing[teacher] = replace(existing[teacher], known={**existing[teacher].known, **taught})
    with join_cluster("auto") as cluster, mirror.syncing(subrange(context.report, 0.03, 0.99)) as progress:
        load = partial(load_encoder, settings=context.settings)
        selection = ModelSelection(data, mirror.folder, cluster, deadline, load, unlabelled=crops)
        selection.run(existing, teacher=teacher, progress=progress)
    if not selection.candidates:
        raise JobFailed("all_runs_failed", " ".join(["Nothing could be scored.", *selection.warnings]))

    context.report(0.99, "Storing the models")
    finalists = {name: candidate for name, candidate in selection.candidates.items() if candidate.run}
    rows = {name: _store_candidate(context, candidate, nth) for nth, (name, candidate) in enumerate(finalists.items())}
    if selection.quantised:
        name, origin = f"{active}, quantised on {dataset}", {"dataset": dataset, "quantised_from": active}
        run = existing[active].bundle.folder.parent  # if the model was trained, this lists the pictures it has seen
        rows[QUANTISED] = store_model(
            context, selection.quantised, run, name=name, source=Source.QUANTISED, origin=origin, nth=len(rows)
        )
    ids = {name: name for name in existing} | {name: row.id for name, row in rows.items()}
    scores = {ids[name]: candidate.scores for name, candidate in selection.candidates.items() if name in ids}
    best, fastest = recommend(scores, active)
    if active not in scores:
        selection.warnings.append(f"Nothing can be recommended over {active}, as it has no score to compare with.")
    queries, unseen = selection.scorer.split.summary, selection.unseen
    exam = {"dataset": dataset, "exam": queries["exam"], "protocol": "lookup", "queries": queries["used"]}

    def record(session: Session) -> None:
        session.add_all(rows.values())
        for model in sorted(scores):
            add_scores(session, model, [Score(**exam, **scores[model].metrics)])

    result = {
        "model": best,
        "fastest": fastest,
        "active": active,
        "draft": _recommend_draft(selection, ids, draft),
        "active_draft": draft,
        "scan_crops": selection.distilled_on,
        "candidates": [_describe(name, ids.get(name), each, unseen) for name, each in selection.candidates.items()],
        "queries": {**queries, "of_unseen_skus": int(unseen.sum())},
        "warnings": selection.warnings,
        "minutes_needed": selection.minutes_needed,
    }
    return Outcome(result, record)


def _recommend_draft(selection: ModelSelection, ids: Mapping[str, str], draft: str | None) -> str | None:
    """Return the id of the distilled model if it would be a better draft encoder than `draft`, and otherwise that."""
    current = selection.candidates.get(draft or "")
    for name, each in selection.candidates.items():
        if (
            current
            and each.recipe
            and each.recipe.distils
            and is_better_draft(each.scores, current.scores, selection.unseen)
        ):
            return ids[name]
    return draft


def _load_existing(context: Context, model: str, report: Report) -> ExistingModel:
    """Return a registered model, with its stored embeddings and the pictures that it was trained on."""
    folder = bundle_folder(context, model, report)
    stored = select(ReferenceRow.sha256, EmbeddingRow.vector).join(EmbeddingRow).where(EmbeddingRow.model == model)
    with context.db.read() as session:
        rows = session.execute(stored.execution_options(yield_per=2_000))
        known = {sha256: np.frombuffer(vector, VECTOR_TYPE) for sha256, vector in rows}
    seen = RunFolder(folder.parent).seen() if is_whole_run(folder.parent) else set()
    return ExistingModel(bundle=Bundle.open(folder), known=known, seen=seen)


def _store_candidate(context: Context, candidate: Candidate, nth: int) -> ModelRow:
    """Store a trained candidate as the job's `nth` model, and return its row."""
    assert candidate.run
    assert candidate.recipe
    settings, parameters = candidate.run.settings(), context.job.parameters
    epochs = candidate.epochs + candidate.last_epochs
    origin = {"dataset": parameters["dataset"], "epochs": epochs, "settings": asdict(settings)}
    if candidate.recipe.distils:
        origin |= {"method": "distilled", "teacher": parameters["teacher"]}
        origin["settings"]["teacher"] = parameters["teacher"]
    name = f"{settings.encoder}, {candidate.recipe.name} on {parameters['dataset']}"
    bundle = Bundle.open(candidate.run.bundle)
    return store_model(context, bundle, candidate.run.path, name=name, source=Source.TRAINED, origin=origin, nth=nth)


def _describe(name: str, model: str | None, candidate: Candidate, unseen: Flags) -> dict[str, Any]:
    """Return a candidate's entry in the result. `unseen` flags the queries of SKUs that were held out of training."""
    correct = candidate.scores.correct
    return {
        "name": name,
        "model": model,
        "top1": candidate.scores.metrics["top1"],
        "top1_unseen_skus": float(correct[unseen].mean()) if unseen.any() else None,
        "crops_per_second": round(candidate.scores.crops_per_second, 1),
        "epochs": candidate.epochs,
        "last_epochs": candidate.last_epochs,
    }
