"""The runner that exports a built-in encoder."""

from skulens.jobs.context import Context, Outcome
from skulens_worker.steps.bundles import export_built_in, share_built_in


def run(context: Context, *, model: str) -> Outcome:
    """Make a built-in encoder's bundle, because an API process has found none."""
    share_built_in(context, model, export_built_in(model, context.settings, context.report))
    return Outcome({"model": model})
