"""The `skulens train-detector` command."""

from typing import Annotated

import typer

from skulens.cli.client import Client, Failure, Json, segment, without_none
from skulens.cli.experiments import Name, Processes
from skulens.cli.job_progress import finish, follow, require_success
from skulens.cli.options import AsJson, Wait
from skulens.cli.output import warn

_DATASET_HELP = "A dataset with boxes, scans or catalogue."
Dataset = Annotated[str | None, typer.Argument(metavar="[DATASET]", help=_DATASET_HELP, show_default=False)]
Minutes = Annotated[float | None, typer.Option(help="The time budget.", show_default="5")]
Switch = Annotated[bool, typer.Option("--activate-if-better", help="Switch to the new detector if that is advised.")]
Seed = Annotated[int | None, typer.Option(help="Seeds the batches and their augmentation.", show_default="0")]
Device = Annotated[str | None, typer.Option(help="auto, cpu or cuda.", show_default="auto")]


def train_detector(
    client: Client,
    dataset: Dataset = None,
    minutes: Minutes = None,
    activate_if_better: Switch = False,
    name: Name = None,
    seed: Seed = None,
    device: Device = None,
    processes: Processes = 1,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Have a worker teach the detector your shelves, and compare it with the active one.

    With no DATASET it learns from the confirmed scans and every dataset with boxes. If there are none, it learns from
    shelves composed of the catalogue's pictures.
    """
    if activate_if_better and not wait:
        raise Failure("--activate-if-better waits for the result, so it cannot go with --no-wait.")
    fields = without_none(dataset=dataset, minutes=minutes, name=name, seed=seed, device=device, processes=processes)
    job = client.submit("/v1/jobs", json={"kind": "train_detector", **fields})
    result = finish(client, job, wait=wait, as_json=as_json)["result"]
    if activate_if_better and result["recommended"]:
        _activate(client, result)


def _activate(client: Client, result: Json) -> None:
    """Activate a job's detector, unless the one that it beat has been replaced meanwhile."""
    model, start = result["model"], result["start"]
    if not any(each["id"] == start and each["active"] for each in client.items("/v1/models", task="detection")):
        raise Failure(f"{model} was not activated: it was compared with {start}, which is no longer the active one.")
    require_success(follow(client, client.submit(f"/v1/models/{segment(model)}/activate")))
    warn(f"{model} is now active. To go back, run `skulens models activate {start}`.")
