"""The `skulens` command, and the list of its subcommands."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

import typer

from skulens.cli import (
    calibration,
    catalogue,
    demo,
    experiments,
    history,
    imports,
    lookup,
    maintenance,
    review,
    scan,
    service,
)
from skulens.cli.assortments import assortments
from skulens.cli.client import Failure, explain
from skulens.cli.commands import Commands
from skulens.cli.datasets import datasets
from skulens.cli.detector import train_detector
from skulens.cli.jobs import jobs
from skulens.cli.keys import keys
from skulens.cli.models import models
from skulens.cli.output import say, warn
from skulens.cli.planograms import planograms, shelves
from skulens.cli.reports import report
from skulens.cli.scans import scans
from skulens.cli.webhooks import webhooks
from skulens.core.problems import SetupError
from skulens.core.processes import exit_quickly
from skulens.recipes.errors import TrainingError
from skulens_client import IgnoredParameterWarning, SkulensError

app = Commands(
    help="Retail product recognition: send a photo of a shelf, get its products counted.",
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
    """Declare the options that come before any command."""


app.command()(service.serve)
app.command()(demo.demo)
app.command()(scan.scan)
app.api_command()(report)
app.api_command()(catalogue.add)
app.api_command("import")(imports.import_catalogue)
app.api_command("export")(imports.export_catalogue)
app.api_command()(history.history)
app.api_command()(history.undo)
app.command()(lookup.lookup)
app.api_command()(review.feedback)
app.api_command()(calibration.health)
app.api_command()(calibration.calibration)
app.job_command()(calibration.calibrate)
app.job_command()(experiments.improve)
app.job_command()(experiments.train)
app.api_command("train-detector")(train_detector)
app.job_command()(experiments.sweep)
app.job_command()(experiments.evaluate)
app.command()(service.worker)
app.command()(service.migrate)
app.command()(maintenance.backup)
app.command()(maintenance.restore)
app.command()(maintenance.doctor)
app.add_typer(scans, name="scans")
app.add_typer(planograms, name="planograms")
app.add_typer(shelves, name="shelves")
app.add_typer(catalogue.skus, name="skus")
app.add_typer(assortments, name="assortments")
app.add_typer(review.review, name="review")
app.add_typer(datasets, name="datasets")
app.add_typer(models, name="models")
app.add_typer(keys, name="keys")
app.add_typer(jobs, name="jobs")
app.add_typer(webhooks, name="webhooks")


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each warning of an ignored parameter once, as a line without Python's file and line number."""
    show_others = warnings.showwarning

    def show(message: Warning | str, *details: Any, **named: Any) -> None:
        if isinstance(message, IgnoredParameterWarning):
            warn(f"Warning: {message} The service may be older than this command.")
        else:
            show_others(message, *details, **named)

    with warnings.catch_warnings(action="default", category=IgnoredParameterWarning):
        warnings.showwarning = show
        yield


def main() -> None:
    """Run the command line. An expected error is printed as one line, and the exit status is then 1."""
    exit_quickly()
    try:
        with _plain_warnings():
            app(prog_name="skulens")
    except SkulensError as error:
        warn(explain(error))
        sys.exit(1)
    except (Failure, SetupError, TrainingError, OSError) as error:
        warn(str(error))
        sys.exit(1)
