"""Make a built-in encoder's bundle, because an API process has found none."""

from skulens.jobs.context import Context, Outcome
from skulens_worker.steps.bundles import export_built_in, share


def run(context: Context, *, model: str) -> Outcome:
    share(context, model, export_built_in(model, context.settings, context.report))
    return Outcome({"model": model})
