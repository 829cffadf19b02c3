"""The `skulens datasets` commands."""

from typing import Annotated

import typer

from skulens.cli.client import Client, Json, segment
from skulens.cli.commands import listing_group
from skulens.cli.options import AsJson, FolderOrZip
from skulens.cli.output import counted, print_json, print_list, say
from skulens.cli.transfers import upload_file

Name = Annotated[str, typer.Argument(metavar="NAME")]

datasets = listing_group("Upload, list and delete datasets.")


@datasets.api_command("list")
def list_datasets(client: Client, as_json: AsJson = False) -> None:
    """List datasets."""
    found = client.items("/v1/datasets")
    counts = ("pictures", "skus", "boxes")
    rows = ((d["name"], *(f"{d[count]:,}" for count in counts), (d["created_at"] or "")[:10]) for d in found)
    print_list(found, ("Name", "Pictures", "SKUs", "Boxes", "Uploaded"), rows, as_json=as_json)


@datasets.job_command()
def add(client: Client, name: Name, path: FolderOrZip) -> Json:
    """Upload and audit a dataset.

    It is pictures laid out as SKU/picture.jpg, as train and test folders of those, or loose; or shelf photos with
    COCO or YOLO boxes.
    """
    return upload_file(client, "/v1/datasets", path, name=name)


@datasets.api_command()
def show(client: Client, name: Name, as_json: AsJson = False) -> None:
    """Show a dataset's audit. With --json, that names the files."""
    dataset = client.call("GET", f"/v1/datasets/{segment(name)}")
    if as_json:
        print_json(dataset)
    elif dataset["audit"]:
        say(*dataset["audit"]["summary"])
    elif name == "scans":
        say(f"Confirmed photos: {dataset['pictures']:,}. Boxes: {dataset['boxes']:,}. SKUs: {dataset['skus']:,}.")
    else:
        say(f"{counted(dataset['pictures'], 'picture')} of {counted(dataset['skus'], 'SKU')}.")


@datasets.api_command()
def delete(client: Client, name: Name) -> None:
    """Delete a dataset. Models that were trained on it stay."""
    client.call("DELETE", f"/v1/datasets/{segment(name)}")
    say(f"Deleted {name}.")
