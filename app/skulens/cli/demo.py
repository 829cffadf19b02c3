"""The `skulens demo` command."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from skulens.cli.client import Client, Failure, Json, segment
from skulens.cli.demo_stores import leave_stores
from skulens.cli.lookup import look_up
from skulens.cli.options import Key, Url
from skulens.cli.output import print_table, say
from skulens.cli.scan import scan_photos, scan_route
from skulens.cli.scan_drawing import save_drawing
from skulens.cli.scan_report import absences, print_scan
from skulens.vision import packages
from skulens_client import ApiError, ConnectionFailed

_QUICK_MODEL = "resnet18"  # a 47 MB download


def demo(
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", file_okay=False, help="Leave the pictures in this folder.")
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the SKUs and the scan in the running service.")] = False,
    stores: Annotated[
        bool, typer.Option("--stores", help="As --keep, and leave three stores with weeks of scans, for the reports.")
    ] = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Draw a few made-up packages, register them, look up other views of them, and scan a shelf of them."""
    keep = keep or stores
    with ExitStack() as stack:
        client = Client(url, key)
        try:
            client.call("GET", "/healthz")
        except ConnectionFailed:
            if url or keep:
                raise
            say(f"No service is running, so the demo starts one of its own, with the small encoder {_QUICK_MODEL}.")
            client = stack.enter_context(_temporary_service())
        folder = save or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="skulens-demo-")))
        packshots, crops = _draw(folder)
        model = client.wait_until_ready()
        for code, (name, picture) in packshots.items():
            existed = any(found["sku"] == code for found in client.items("/v1/skus", q=code))
            answer = client.upload_images("/v1/references", [picture], sku=code, name=name, kind="packshot")
            (added,) = answer["references"]
            if added["created"] and not keep:
                stack.callback(_remove, client, f"references/{added['id']}" if existed else f"skus/{segment(code)}")
        say(f"Registered {len(packshots)} made-up packages, one picture each. Looking up other views with {model}.")
        _show_lookups(client, crops)
        say("", f"Scanning a drawn shelf of {len(packages.facings())} facings, with those SKUs as its assortment.", "")
        assortment = f"demo-{secrets.token_hex(4)}"  # so that none of the user's is replaced
        client.call("PUT", f"/v1/assortments/{assortment}", json={"skus": list(packshots)})
        stack.callback(_remove, client, f"assortments/{assortment}")
        (scan,) = scan_photos(client, [[folder / "shelf.jpg"]], {"assortment": assortment})
        if scan["id"] and not keep:
            stack.callback(_remove, client, f"scans/{scan['id']}")
        if scan["state"] == "failed":
            raise Failure(f"The scan failed. {scan['error']['detail']}")
        print_scan(scan | {"filename": "shelf.jpg"})
        _settle_unknown(client, scan)
        if save:
            save_drawing(client, scan, save / "shelf-scanned.jpg")
        if stores:
            leave_stores(client, dict(zip(packages.PACKAGES, packshots, strict=True)), folder)

    say("", "Drawings are far easier than real shelves: this shows that the service works, not how accurate it is.")
    say(f"The SKUs and the scan{'s' * stores} stay." if keep else "The catalogue is as it was before.")
    if save:
        say(f"In {save} are a catalogue to import, crops to look up, and shelf.jpg to scan.")


def _show_lookups(client: Client, crops: dict[Path, str]) -> None:
    """Look up the crops, and print each answer beside what the crop shows."""
    rows = []
    for shown, result in zip(crops.values(), look_up(client, list(crops)), strict=True):
        best = result["matches"][0]
        cells = ("", "") if result["status"] == "unknown" else (best["sku"], f"{best['confidence']:.0%}")
        rows.append((shown, result["status"], *cells))
    say("")
    print_table(("The crop shows", "Status", "SKU", "Confidence"), rows)


def _settle_unknown(client: Client, scan: Json) -> None:
    """Show how a correction settles whether a SKU is missing, if an unknown item leaves that in doubt."""
    unknown = [item["id"] for item in scan["items"] if item["sku"] is None]
    if unknown and scan["unsure"]:
        corrected = client.call("PATCH", f"{scan_route(scan['id'])}/items", json={"items": unknown, "sku": None})
        say("", "After a correction, which says that the unknown products are none of ours:", *absences(corrected))


def _draw(folder: Path) -> tuple[dict[str, tuple[str, Path]], dict[Path, str]]:
    """Draw the demo's pictures into `folder`. Return each SKU's name and packshot, and what each crop shows."""
    packshots, crops = {}, {}
    (folder / "crops").mkdir(parents=True, exist_ok=True)
    for seed, package in enumerate(packages.PACKAGES):
        product = package.product.lower().replace(" ", "-")
        picture = folder / "catalogue" / f"demo-{product}" / "front.png"
        crop = folder / "crops" / f"{product}.jpg"
        picture.parent.mkdir(parents=True, exist_ok=True)
        packshot = packages.draw(package)
        packshot.save(picture)
        packages.on_shelf(packshot, seed).save(crop)
        packshots[picture.parent.name] = (package.name, picture)
        crops[crop] = package.name
    names = "".join(f"{code},{name}\n" for code, (name, _) in packshots.items())
    (folder / "catalogue" / "skus.csv").write_text(f"sku,name\n{names}", encoding="utf-8")
    packages.shelves().save(folder / "shelf.jpg", quality=92)
    empty = folder / "crops" / "empty-shelf.jpg"
    packages.not_a_product().save(empty)
    return packshots, crops | {empty: "an empty shelf"}


def _remove(client: Client, path: str) -> None:
    with suppress(ApiError):  # someone else may have deleted it meanwhile
        client.call("DELETE", f"/v1/{path}")


@contextmanager
def _temporary_service() -> Iterator[Client]:
    """Run a service with a temporary data folder on a free port, and yield a client of it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key = secrets.token_hex(24)
    with tempfile.TemporaryDirectory(prefix="skulens-demo-") as data, tempfile.TemporaryFile("w+") as log:
        settings = {"DATA_DIR": data, "ADMIN_KEY": key, "MODEL": _QUICK_MODEL}
        settings |= dict.fromkeys(["DATABASE_URL", "STORAGE_URL", "BROKER_URL"], "")
        environment = os.environ | {f"SKULENS_{name}": value for name, value in settings.items()}
        command = [sys.executable, "-P", "-m", "skulens", "serve", "--port", str(port)]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as service:
            try:
                client = Client(f"http://127.0.0.1:{port}", key)
                while service.poll() is None:
                    with suppress(ConnectionFailed):
                        client.call("GET", "/healthz")
                        break
                    time.sleep(0.2)
                else:
                    log.seek(0)
                    raise Failure(f"The demo's service did not start: {log.read().strip()[-300:]}")
                yield client
            finally:
                service.terminate()
