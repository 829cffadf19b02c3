"""The runner that undoes an import."""

from functools import cache
from typing import Any

from skulens.catalogue.tables import CHANGE_IDS
from skulens.history.tables import ChangeRow
from skulens.history.undo import Undoer
from skulens.jobs.context import Context, JobFailed, Outcome, subrange
from skulens.jobs.tables import JOB_IDS
from skulens.registry.arithmetic import load_encoder
from skulens.vision import Encoder
from skulens_worker.steps.bundles import ensure_bundle
from skulens_worker.steps.history import author_of, count_changes, listed_changes

_SHOWN = 1_000  # of what is kept, in the result


def run(context: Context, *, job: str) -> Outcome:
    """Undo a job's changes, a page at a time. Each is safe to repeat, so a new attempt starts over."""

    @cache
    def encoder_of(model: str) -> Encoder:
        return load_encoder(ensure_bundle(context, model, subrange(context.report, 0, 0)), context.settings)

    undoer, number = Undoer(context.db, context.files, encoder_of, author_of(context)), JOB_IDS.parse(job)
    total, kept = count_changes(context, ChangeRow.job == number), list[dict[str, Any]]()
    try:
        for done, (change, causes) in enumerate(undoer.undo_job(number, context.claim.writing)):
            context.report(done / total, f"Changes, {done:,} of {total:,}")
            if causes:
                subject = {"sku": change.sku, "assortment": change.assortment}
                kept.append({**subject, "change": CHANGE_IDS.show(change.undoes or 0), "detail": " ".join(causes[:10])})
    except FileNotFoundError as error:
        raise JobFailed("picture_lost", f"A picture to restore is missing or damaged in the store: {error}") from error
    return Outcome({"job": job, **listed_changes(context), "kept": kept[:_SHOWN], "kept_count": len(kept)})
