"""`skulens datasets`."""

from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Key, Url, segment
from skulens.cli.groups import listing_group
from skulens.cli.job_progress import Wait, finish
from skulens.cli.output import AsJson, counted, print_json, print_table, say
from skulens.cli.transfers import send

Name = Annotated[str, typer.Argument(metavar="NAME")]

datasets = listing_group("Upload, list and delete datasets.")


@datasets.command("list")
def list_datasets(as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """List datasets."""
    found = list(Client(url, key).items("/v1/datasets"))
    if as_json:
        print_json(found)
    else:
        rows = ((d["name"], f"{d['pictures']:,}", f"{d['skus']:,}", (d["created_at"] or "")[:10]) for d in found)
        print_table(("Name", "Pictures", "SKUs", "Uploaded"), rows)


@datasets.command()
def add(
    name: Name,
    path: Annotated[Path, typer.Argument(metavar="FOLDER_OR_ZIP", exists=True)],
    wait: Wait = True,
    as_json: AsJson = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Upload pictures laid out as SKU/picture.jpg, as train and test folders of those, or loose; and audit them."""
    client = Client(url, key)
    finish(client, send(client, "/v1/datasets", path, name=name), wait=wait, as_json=as_json)


@datasets.command()
def show(name: Name, as_json: AsJson = False, url: Url = None, key: Key = None) -> None:
    """Show a dataset's audit. With --json, that names the files."""
    dataset = Client(url, key).call("GET", f"/v1/datasets/{segment(name)}")
    if as_json:
        print_json(dataset)
        return
    size = f"{counted(dataset['pictures'], 'picture')} of {counted(dataset['skus'], 'SKU')}."
    for sentence in dataset["audit"]["summary"] if dataset["audit"] else [size]:
        say(sentence)


@datasets.command()
def delete(name: Name, url: Url = None, key: Key = None) -> None:
    """Delete a dataset. Models that were trained on it stay."""
    Client(url, key).call("DELETE", f"/v1/datasets/{segment(name)}")
    say(f"Deleted {name}.")
