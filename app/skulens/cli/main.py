"""The `skulens` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from skulens.cli import (
    calibration,
    catalogue,
    datasets,
    demo,
    experiments,
    imports,
    jobs,
    keys,
    lookup,
    maintenance,
    models,
    review,
    service,
)
from skulens.cli.client import Failure
from skulens.cli.output import say, warn
from skulens.core.problems import SetupError
from skulens.core.processes import exit_quickly
from skulens.recipes.errors import TrainingError

app = typer.Typer(
    help="Retail product recognition: send a shelf crop, get its SKU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"skulens {version('skulens')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


app.command()(service.serve)
app.command()(demo.demo)
app.command()(catalogue.add)
app.command("import")(imports.import_catalogue)
app.command("export")(imports.export_catalogue)
app.command()(lookup.lookup)
app.command()(review.feedback)
app.command()(calibration.health)
app.command()(calibration.calibration)
app.command()(calibration.calibrate)
app.command()(experiments.improve)
app.command()(experiments.train)
app.command()(experiments.sweep)
app.command()(experiments.evaluate)
app.command()(service.worker)
app.command()(service.migrate)
app.command()(maintenance.backup)
app.command()(maintenance.restore)
app.command()(maintenance.doctor)
app.add_typer(catalogue.skus, name="skus")
app.add_typer(review.review, name="review")
app.add_typer(datasets.datasets, name="datasets")
app.add_typer(models.models, name="models")
app.add_typer(keys.keys, name="keys")
app.add_typer(jobs.jobs, name="jobs")


def main() -> None:
    exit_quickly()
    try:
        app(prog_name="skulens")
    except (Failure, SetupError, TrainingError, OSError) as error:
        warn(str(error))
        sys.exit(1)
