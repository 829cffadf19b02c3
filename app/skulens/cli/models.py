"""`skulens models`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from skulens.cli.client import Client, Failure, Key, Url, segment
from skulens.cli.groups import listing_group
from skulens.cli.job_progress import Wait, finish, follow, once, require_success
from skulens.cli.output import AsJson, print_json, print_table, say, warn
from skulens.cli.results import FIGURES, comparison_line, percentages
from skulens.cli.transfers import Target, fetch, send

ModelId = Annotated[str, typer.Argument(metavar="ID")]

models = listing_group("Compare, activate, move and delete models.")


@models.command("list")
def list_models(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List models, each with its newest score."""
    found = list(Client(url, key).items("/v1/models"))
    if as_json:
        print_json(found)
    else:
        print_table(("Id", "Active", "Name", "Source", "Top-1", "On", "Active model's"), map(_row, found))


@models.command()
def show(model_id: ModelId, as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show where a model came from, and how it scored."""
    model = Client(url, key).call("GET", _url(model_id))
    if as_json:
        print_json(model)
        return
    say(f"{model['id']}: {model['name']} ({model['source']}{', active' * model['active']})")
    say(", ".join(f"{name} {value}" for name, value in model["origin"].items() if name != "settings"))
    if model["scores"]:
        rows = ([s["dataset"], s["protocol"], f"{s['queries']:,}", *percentages(s)] for s in model["scores"])
        print_table(("Dataset", "Protocol", "Queries", *FIGURES), rows)
    if model["comparison"]:
        say(comparison_line(model["id"], model["comparison"]))


@models.command()
def activate(
    model_id: ModelId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Go ahead even if it scored worse.")] = False,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Embed the catalogue with a model and switch to it, while lookups go on."""
    client = Client(url, key)
    model = client.call("GET", _url(model_id))
    if (comparison := model["comparison"]) and comparison["top1"] < comparison["active_top1"]:
        warn(f"{model['id']} scored worse than the active model. {comparison_line(model['id'], comparison)}")
        if not yes and not (sys.stdin.isatty() and typer.confirm("Activate it all the same?", err=True)):
            raise Failure("Nothing was changed. To activate it all the same, pass --yes.")
    elif not comparison and not model["active"]:
        way = f"`skulens evaluate DATASET --model {model['id']} --compare` does that"
        warn(f"{model['id']} has not been compared with the active model; {way}.")
    finish(client, client.call("POST", f"{_url(model_id)}/activate", headers=once()), wait=wait, as_json=as_json)


@models.command()
def download(model_id: ModelId, out: Target = None, url: Url = None, key: Key = None) -> None:
    """Save a model as a ZIP, which another installation can take."""
    fetch(Client(url, key), f"{_url(model_id)}/bundle", out or Path(f"{segment(model_id)}.zip"))


@models.command()
def upload(
    path: Annotated[Path, typer.Argument(metavar="FOLDER_OR_ZIP", exists=True)],
    name: Annotated[str | None, typer.Option(help="What to call it in lists.")] = None,
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Register a model from elsewhere: a download, a folder that skulens-train wrote, or a bundle alone."""
    client = Client(url, key)
    finish(client, send(client, "/v1/models", path, name=name), wait=wait, as_json=as_json)


@models.command()
def index(model_id: ModelId, out: Target = None, url: Url = None, key: Key = None) -> None:
    """Save the catalogue as a FAISS index of a model's embeddings, with its SKU table."""
    client = Client(url, key)
    require_success(job := follow(client, client.call("POST", f"{_url(model_id)}/index", headers=once())))
    fetch(client, f"/v1/jobs/{job['id']}/index", out or Path(f"{segment(model_id)}-index.zip"))
    client.call("DELETE", f"/v1/jobs/{job['id']}")  # or the service would keep a copy


@models.command()
def delete(model_id: ModelId, url: Url = None, key: Key = None) -> None:
    """Delete an inactive model, with its embeddings."""
    Client(url, key).call("DELETE", _url(model_id))
    say(f"Deleted {model_id}.")


def _url(model_id: str) -> str:
    return f"/v1/models/{segment(model_id)}"


def _row(model: dict[str, Any]) -> list[str]:
    score = model["comparison"] or next((s for s in model["scores"] if s["protocol"] in ("lookup", "retrieval")), None)
    figures = [f"{score['top1']:.1%}", score["dataset"]] if score else ["", ""]
    rival = f"{model['comparison']['active_top1']:.1%}" if model["comparison"] else ""
    return [model["id"], "yes" * model["active"], model["name"], model["source"], *figures, rival]
