"""`skulens improve`; and `train`, `sweep` and `evaluate`, whose options are the trainer's settings."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from skulens.cli.client import Client, Key, Url, as_utf8
from skulens.cli.job_progress import Wait, finish, once
from skulens.cli.output import AsJson
from skulens.cli.transfers import send
from skulens.recipes.jobs import EVALUATING, TRAINING, help_for
from skulens.recipes.settings import FIELDS, PROTOCOLS, checked
from skulens.recipes.sweeps import read_vary

Command = TypeVar("Command", bound=Callable[..., None])

Dataset = Annotated[str, typer.Argument(metavar="DATASET", help="An uploaded dataset's name, or catalogue.")]
Name = Annotated[str | None, typer.Option(help="What to call the model in lists.")]
Compare = Annotated[bool, typer.Option(help="Score the active model on the same queries.")]
Processes = Annotated[int, typer.Option(help="Train on this many of the worker's GPUs.")]


def _with_settings(names: Iterable[str]) -> Callable[[Command], Command]:
    """Show Typer an option for each of `names`, in place of the command's `**settings`."""

    def decorate(command: Command) -> Command:
        parameters = list(inspect.signature(command).parameters.values())[:-1]
        for name in names:
            about, text = FIELDS[name].metadata, help_for(name)
            text += " A file on this machine is uploaded." * (name == "weights")
            option = typer.Option(help=text, metavar="N" if about["within"] else None)
            kind: Any = bool if about["kind"] is bool else str
            command.__annotations__[name] = annotation = Annotated[kind | None, option]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return decorate


@_with_settings(TRAINING)
def train(
    dataset: Dataset,
    name: Name = None,
    compare: Compare = True,
    processes: Processes = 1,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    **settings: Any,
) -> None:
    """Have a worker train a new model, and compare it with the active one."""
    fields = {"kind": "train", "dataset": dataset, "name": name, "compare": compare, "processes": processes}
    _submit(Client(url, key), fields, settings, wait=wait, as_json=as_json)


@_with_settings(TRAINING)
def sweep(
    dataset: Dataset,
    vary: Annotated[list[str], typer.Option(metavar="SETTING=A,B", help="May be repeated.")],
    name: Name = None,
    compare: Compare = True,
    processes: Processes = 1,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    **settings: Any,
) -> None:
    """Have a worker train with each combination of some settings. The best run becomes a model."""
    fields = {"kind": "sweep", "dataset": dataset, "name": name, "compare": compare, "processes": processes}
    varied = read_vary([as_utf8(option) for option in vary])
    _submit(Client(url, key), fields | {"vary": varied}, settings, wait=wait, as_json=as_json)


@_with_settings(EVALUATING)
def evaluate(
    dataset: Dataset,
    model: Annotated[str | None, typer.Option(metavar="ID", show_default="the active one")] = None,
    protocol: Annotated[str, typer.Option(help=f"One of {', '.join(PROTOCOLS)}.")] = "lookup",
    compare: Compare = False,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
    **settings: Any,
) -> None:
    """Have a worker score a model on a dataset."""
    client = Client(url, key)
    model = model or client.wait_until_ready()
    fields = {"kind": "evaluate", "dataset": dataset, "model": model, "protocol": protocol, "compare": compare}
    _submit(client, fields, settings, wait=wait, as_json=as_json)


def improve(
    dataset: Dataset = "catalogue",
    minutes: Annotated[float | None, typer.Option(help="The time budget.", show_default="30")] = None,
    teacher: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The model that a small one learns from.", show_default="siglip2-base"),
    ] = None,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Have a worker train and compare candidates, and recommend the most accurate and the fastest good one."""
    fields = {"kind": "improve", "dataset": dataset, "minutes": minutes, "teacher": teacher}
    given = {name: value for name, value in fields.items() if value is not None}
    _submit(Client(url, key), given, {}, wait=wait, as_json=as_json)


def _submit(client: Client, fields: dict[str, Any], settings: dict[str, Any], *, wait: bool, as_json: bool) -> None:
    body = fields | checked(settings)
    if Path(body.get("weights", "")).is_file():
        body["weights"] = send(client, "/v1/weights", Path(body["weights"]))["id"]
    body = {name: as_utf8(value) if isinstance(value, str) else value for name, value in body.items()}
    finish(client, client.call("POST", "/v1/jobs", json=body, headers=once()), wait=wait, as_json=as_json)
