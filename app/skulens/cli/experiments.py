"""The `skulens improve`, `train`, `sweep` and `evaluate` commands. The last three take the trainer's settings."""

from collections.abc import Callable, Iterable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Json, as_utf8, without_none
from skulens.cli.commands import Command, add_options
from skulens.cli.transfers import upload_file
from skulens.recipes.jobs import EVALUATING, TRAINING, help_for
from skulens.recipes.settings import FIELDS, PROTOCOLS, validate_settings
from skulens.recipes.sweeps import read_vary

Dataset = Annotated[str, typer.Argument(metavar="DATASET", help="An uploaded dataset's name, catalogue or scans.")]
Name = Annotated[str | None, typer.Option(help="What to call the model in lists.")]
Compare = Annotated[bool, typer.Option(help="Score the active model on the same queries.")]
Processes = Annotated[int, typer.Option(help="Train on this many of the worker's GPUs.")]
Minutes = Annotated[float | None, typer.Option(help="The time budget.", show_default="30")]
Teacher = Annotated[
    str | None, typer.Option(metavar="ID", help="The model that a small one learns from.", show_default="siglip2-base")
]


def _setting_option(name: str) -> Parameter:
    """Return the option for one of the trainer's settings. Values stay text, for the trainer's own rules to parse."""
    metadata = FIELDS[name].metadata
    note = " A file on this machine is uploaded." if name == "weights" else ""
    option = typer.Option(help=help_for(name) + note, metavar="N" if metadata["within"] else None)
    kind: Any = bool if metadata["kind"] is bool else str
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])


def _with_settings(names: Iterable[str]) -> Callable[[Command], Command]:
    """Give a command an option for each of the named settings, which it receives in `**settings`."""
    return lambda command: add_options(command, map(_setting_option, names))


@_with_settings(TRAINING)
def train(
    client: Client,
    dataset: Dataset,
    name: Name = None,
    compare: Compare = True,
    processes: Processes = 1,
    **settings: Any,
) -> Json:
    """Have a worker train a new model, and compare it with the active one."""
    return _submit(client, settings, kind="train", dataset=dataset, name=name, compare=compare, processes=processes)


@_with_settings(TRAINING)
def sweep(
    client: Client,
    dataset: Dataset,
    vary: Annotated[list[str], typer.Option(metavar="SETTING=A,B", help="May be repeated.")],
    name: Name = None,
    compare: Compare = True,
    processes: Processes = 1,
    **settings: Any,
) -> Json:
    """Have a worker train with each combination of some settings. The best run becomes a model."""
    fields = {"kind": "sweep", "dataset": dataset, "name": name, "compare": compare, "processes": processes}
    return _submit(client, settings, **fields, vary=read_vary([as_utf8(option) for option in vary]))


@_with_settings(EVALUATING)
def evaluate(
    client: Client,
    dataset: Dataset,
    model: Annotated[str | None, typer.Option(metavar="ID", show_default="the active one")] = None,
    protocol: Annotated[
        str, typer.Option(help=f"One of {', '.join(PROTOCOLS)}, or live: against the catalogue.")
    ] = "lookup",
    compare: Compare = False,
    **settings: Any,
) -> Json:
    """Have a worker score a model on a dataset."""
    model = model or client.wait_until_ready()
    return _submit(client, settings, kind="evaluate", dataset=dataset, model=model, protocol=protocol, compare=compare)


def improve(client: Client, dataset: Dataset = "catalogue", minutes: Minutes = None, teacher: Teacher = None) -> Json:
    """Have a worker train and compare candidates, and recommend the most accurate and the fastest good one."""
    body = without_none(kind="improve", dataset=dataset, minutes=minutes, teacher=teacher)
    return client.submit("/v1/jobs", json=body)


def _submit(client: Client, settings: dict[str, Any], **fields: Any) -> Json:
    """Validate the settings, upload the weights if they are a local file, and submit the job."""
    body = fields | validate_settings(settings)
    if Path(body.get("weights", "")).is_file():
        body["weights"] = upload_file(client, "/v1/weights", Path(body["weights"]))["id"]
    return client.submit("/v1/jobs", json=body)
