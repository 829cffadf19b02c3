"""The rendering of `report.html`."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from skulens.recipes.sweeps import label
from skulens_training.embedding.data.audit import summarise
from skulens_training.embedding.evaluation.evaluation_split import describe
from skulens_training.embedding.results import Trial
from skulens_training.engine.files import atomically
from skulens_training.report import charts
from skulens_training.report.evidence import Evidence
from skulens_training.report.table import sweep_table


def write_page(path: Path, trials: Sequence[Trial], *, featured: Trial, evidence: Evidence | None) -> None:
    """Write the report. The table and the curves show all `trials`, and the rest is about the `featured` one."""
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    histories = {label(t["varied"]): t["result"]["history"] for t in trials if t["result"] and t["result"]["history"]}
    page = templates.get_template("page.html").render(
        title=path.absolute().parent.name,
        trials=trials,
        table=sweep_table(trials),
        histories=histories,
        featured=featured,
        result=featured["result"],
        evidence=evidence,
        charts=charts,
        label=label,
        describe=describe,
        summarise=summarise,
    )
    with atomically(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
