"""The `skulens models` commands."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Failure, Json, segment
from skulens.cli.commands import listing_group
from skulens.cli.job_progress import download_output
from skulens.cli.options import AsJson, FolderOrZip, Id, Target
from skulens.cli.output import print_json, print_table, say, warn
from skulens.cli.results import METRIC_HEADERS, comparison_line, detector_comparison_line, held_out_photos, percentages
from skulens.cli.transfers import download_file, upload_file
from skulens.vision.bundle import Task

Name = Annotated[str | None, typer.Option(help="What to call it in lists.")]
OfTask = Annotated[Task | None, typer.Option(help="List only these. JSON has the encoders unless this is given.")]
Draft = Annotated[bool, typer.Option("--draft", help="Make it the draft encoder, which scans ask first.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead even if it scored worse.")]

models = listing_group("Compare, activate, move and delete models.")


@models.api_command("list")
def list_models(client: Client, task: OfTask = None, as_json: AsJson = False) -> None:
    """List the encoders and the detectors, each with its score beside the active one's."""
    if as_json:
        print_json(client.items("/v1/models", task=task or Task.EMBEDDING))
        return
    if task != Task.DETECTION:
        headers = ("Id", "Active", "Name", "Source", "Top-1", "Active model's", "On")
        print_table(headers, map(_row, client.items("/v1/models")))
    if task is None:
        say("")
    if task != Task.EMBEDDING:
        headers = ("Detector", "Active", "Name", "Source", "AP50", "On", "Active detector's")
        print_table(headers, map(_detector_row, client.items("/v1/models", task=Task.DETECTION)))


@models.api_command()
def show(client: Client, model_id: Id, as_json: AsJson = False) -> None:
    """Show where a model came from, and how it scored."""
    model = client.call("GET", _route(model_id))
    if as_json:
        print_json(model)
        return
    say(f"{model['id']}: {model['name']} ({model['source']}{', active' if model['active'] else ''})")
    say(", ".join(f"{name} {value}" for name, value in model["origin"].items() if name != "settings"))
    if model["scores"]:
        rows = ([s["dataset"], s["protocol"], f"{s['queries']:,}", *percentages(s)] for s in model["scores"])
        print_table(("Dataset", "Protocol", "Queries", *METRIC_HEADERS), rows)
    if model["comparison"]:
        say(comparison_line(model["id"], model["comparison"]))
    if score := model["detector_score"]:
        figures = f"AP50 {score['ap50']:.1%}, precision {score['precision']:.1%}, recall {score['recall']:.1%}"
        say(f"On {held_out_photos(score)}, with {score['boxes']:,} products: {figures}.")
    if model["detector_comparison"]:
        say(detector_comparison_line(model["id"], model["detector_comparison"]))


@models.job_command()
def activate(client: Client, model_id: Id, yes: Yes = False, draft: Draft = False) -> Json:
    """Switch to an encoder or a detector, while lookups go on. An encoder first embeds the catalogue."""
    if draft:  # its calibration checks it against the active encoder
        return client.submit(f"{_route(model_id)}/activate", params={"draft": True})
    model = client.call("GET", _route(model_id))
    is_detector = model["task"] == Task.DETECTION
    comparison = model["detector_comparison" if is_detector else "comparison"]
    metric, describe = ("ap50", detector_comparison_line) if is_detector else ("top1", comparison_line)
    if comparison and comparison[metric] < comparison[f"active_{metric}"]:
        warn(f"{model['id']} scored worse than the active model. {describe(model['id'], comparison)}")
        if not yes and not (sys.stdin.isatty() and typer.confirm("Activate it all the same?", err=True)):
            raise Failure("Nothing was changed. To activate it all the same, pass --yes.")
    elif not comparison and not model["active"]:
        hint = "" if is_detector else f"; `skulens evaluate DATASET --model {model['id']} --compare` does that"
        warn(f"{model['id']} has not been compared with the active model{hint}.")
    return client.submit(f"{_route(model_id)}/activate")


@models.api_command()
def download(client: Client, model_id: Id, out: Target = None) -> None:
    """Save a model as a ZIP, which another installation can take."""
    download_file(client, f"{_route(model_id)}/bundle", out or Path(f"{segment(model_id)}.zip"))


@models.job_command()
def upload(client: Client, path: FolderOrZip, name: Name = None) -> Json:
    """Register a model from elsewhere: a download, a folder that skulens-train wrote, or a bundle alone."""
    return upload_file(client, "/v1/models", path, name=name)


@models.api_command()
def index(client: Client, model_id: Id, out: Target = None) -> None:
    """Save the catalogue as a FAISS index of a model's embeddings, with its SKU table."""
    job = client.submit(f"{_route(model_id)}/index")
    download_output(client, job, "index", out or Path(f"{segment(model_id)}-index.zip"))


@models.api_command()
def delete(client: Client, model_id: Id) -> None:
    """Delete an inactive model, with its embeddings."""
    client.call("DELETE", _route(model_id))
    say(f"Deleted {model_id}.")


def _route(model_id: str) -> str:
    return f"/v1/models/{segment(model_id)}"


def _row(model: Json) -> list[str]:
    """Return an encoder's cells. It has a score only beside the active encoder's on the same queries."""
    figures = ["", "", ""]
    if found := model["comparison"]:
        shares = [f"{found[name]:.1%}" if found["meaningful"] else "too few" for name in ("top1", "active_top1")]
        figures = [*shares, f"{found['queries']:,} of {found['dataset']}"]
    role = "yes" if model["active"] else "draft" if model["draft"] else ""
    return [model["id"], role, model["name"], model["source"], *figures]


def _detector_row(model: Json) -> list[str]:
    comparison = model["detector_comparison"]
    score = comparison or model["detector_score"]
    figures = [f"{score['ap50']:.1%}", held_out_photos(score)] if score else ["", ""]
    baseline = f"{comparison['active_ap50']:.1%}" if comparison else ""
    return [model["id"], "yes" if model["active"] else "", model["name"], model["source"], *figures, baseline]
