"""Make a built-in encoder's bundle, because an API process has found none."""

from skulens_worker.bundles import export_built_in, share
from skulens_worker.context import Context, Outcome


def run(context: Context, *, model: str) -> Outcome:
    share(context, model, export_built_in(model, context.settings, context.report))
    return Outcome({"model": model})
