"""How well a served installation finds and counts the products on photos of shelves.

    python benchmarks/shelves.py PHOTOS [--training FOLDER [--photos N] [--minutes M]] [--references FOLDER]
                                 [--only PART ...] [--data FOLDER] [--model NAME] [--limit N]

PHOTOS and the training folder are COCO or YOLO sets. The parts run in this order, each if it has its folder:

    detect   The built-in detector's AP50.
    train    The same, after training that detector on N photos for M minutes. The result becomes the active detector.
    boxes    With the references as the catalogue, and the true boxes given: how many are named rightly, and matched.
    counts   The same with the active detector's boxes: how many facings are right, how far the
             counts are off, which SKUs are wrongly called missing, and the detector's share of a scan's time. Each of
             these scans also has a planogram, which `planted.py` makes of the labels and then alters: how many of the
             planted faults are found, with how many false alarms, and how far the reported shares are off.
    overlap  Each photo cut into overlapping ones, in two ways: how far the total of facings is from the whole photo's.

The references are a folder that `skulens import` takes, with the SKU codes that PHOTOS has as its class names. A facing
is right if its SKU is, and its box has an IoU of 0.5 with the true one. An item on a true box that names no SKU is not
scored. The count error is how far each photo's count of each SKU is off, summed, as a share of the true facings.
The 95% intervals come from resampling the photos.

`--data` keeps the installation between runs, so that the references are embedded once, and `--only counts` then uses
the detector that the last run left active. Give it a folder of its own, as the benchmark switches its detector.
"""

import argparse
import json
import random
import secrets
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from installation import jpeg, result, service
from intervals import with_interval
from numpy.typing import ArrayLike
from PIL import Image
from planted import PlantedPlan
from views import in_a_grid, side_by_side

from skulens.annotations import AnnotatedPhoto, read_annotations, write_coco
from skulens.cli.transfers import pack
from skulens.core import limits
from skulens.core.archives import visible_files
from skulens.registry.builtin_models import DEFAULT
from skulens.vision.boxes import as_boxes
from skulens.vision.detector import BUILT_IN_ID, Detections
from skulens_training.detection.metrics import match, score

PARTS = ("detect", "train", "boxes", "counts", "overlap")
ASSORTMENT = "benchmark"
WAIT = {"Prefer": f"wait={limits.WAIT_SECONDS}"}


def read_photos(folder: Path, count: int | None) -> list[AnnotatedPhoto]:
    """Return a set's photos, or a seeded sample of `count` of them."""
    found = read_annotations(folder)
    if not (found and found.photos):
        sys.exit(f"{folder} has no photos with COCO or YOLO boxes.")
    for problem in found.problems:
        print(problem, file=sys.stderr)
    return random.Random(0).sample(found.photos, min(count, len(found.photos))) if count else found.photos


def answer(response: httpx.Response) -> Any:
    """Return a response's JSON, or exit with the service's own reason."""
    return response.json() if response.is_success else sys.exit(response.json()["detail"])


def upload(client: httpx.Client, route: str, folder: Path, **form: str) -> Any:
    """Send a folder as a ZIP, and return the result of the job that this starts."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "folder.zip")
        if errors := pack(archive, folder, list(visible_files(folder))):
            sys.exit(errors[0])
        with archive.open("rb") as file:
            return result(client, route, data=form, files={"file": file})


def show(name: str, part: float, whole: float = 1, detail: str = "") -> None:
    """Print a figure as a percentage."""
    print(f"  {name:50}{f'{100 * part / whole:.1f}' if whole else 'none':>6}  {detail}".rstrip(), flush=True)


def show_interval(name: str, parts: ArrayLike, wholes: ArrayLike) -> None:
    """Print a share with its interval, given its two counts for each photo."""
    print(f"  {name:52}{with_interval(parts, wholes)}", flush=True)


def measure_detector(client: httpx.Client, photos: Sequence[AnnotatedPhoto]) -> None:
    """Print the active detector's AP50."""
    found = []
    for photo in photos:
        response = client.post("/v1/detect", data={"min_score": "0"}, files={"image": photo.path.read_bytes()})
        boxes = answer(response)["boxes"]
        scores = np.array([each["score"] for each in boxes], np.float32)
        found.append(Detections(as_boxes([each["box"] for each in boxes]), scores))
    show("AP50", score(found, [photo.boxes for photo in photos], 0)["ap50"])


def train(client: httpx.Client, photos: Sequence[AnnotatedPhoto], minutes: float) -> str:
    """Train the active detector on some photos, activate the result, and return its id."""
    name = f"benchmark-{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        copies = [
            replace(photo, path=shutil.copy(photo.path, folder / f"{number}{photo.path.suffix}"), part=None)
            for number, photo in enumerate(photos)
        ]
        write_coco(folder, copies)
        upload(client, "/v1/datasets", folder, name=name)
    model = result(client, "/v1/jobs", json={"kind": "train_detector", "dataset": name, "minutes": minutes})["model"]
    result(client, f"/v1/models/{model}/activate")
    client.delete(f"/v1/datasets/{name}").raise_for_status()
    return str(model)


def stock(client: httpx.Client, references: Path | None) -> set[str]:
    """Import the references, put the whole catalogue into one assortment, and return its SKUs."""
    if references:
        upload(client, "/v1/imports", references)  # which skips the pictures that the catalogue has
        result(client, "/v1/jobs", json={"kind": "calibrate"})
    skus, query = set[str](), {"limit": limits.PAGE_ITEMS}
    while True:
        page = answer(client.get("/v1/skus", params=query))
        skus |= {each["sku"] for each in page["items"]}
        if not page["next"]:
            break
        query["cursor"] = page["next"]
    if not skus:
        sys.exit("The catalogue is empty. Give --references.")
    answer(client.put(f"/v1/assortments/{ASSORTMENT}", json={"skus": sorted(skus)}))
    return skus


def scan(client: httpx.Client, photo: AnnotatedPhoto, views: Sequence[Image.Image] = (), **form: str) -> Any:
    """Return the finished scan of a photo, or of `views` of it. It stays, so that the service refits as in a shop."""
    files = [("images", content) for content in list(map(jpeg, views)) or [photo.path.read_bytes()]]
    found = answer(client.post("/v1/scans", data=form, files=files, headers=WAIT))
    while found["state"] in ("queued", "running"):
        found = answer(client.get(f"/v1/scans/{found['id']}", headers=WAIT))
    return found if found["state"] == "succeeded" else sys.exit(f"{photo.path}: {found['error']['detail']}")


def tally(found: Any, photo: AnnotatedPhoto, skus: set[str]) -> dict[str, float]:
    """Compare one scan with its photo's labels, and return the counts that the figures are made of."""
    items = [item for item in found["items"] if item["sku"] is not None]
    said, right = Counter[str](), 0
    for item, index in zip(items, match(as_boxes([item["box"] for item in items]), photo.boxes), strict=True):
        if index < 0 or photo.labels[index] is not None:
            said[item["sku"]] += 1
            right += index >= 0 and photo.labels[index] == item["sku"]
    true = Counter(label for label in photo.labels if label in skus)
    return {
        "right": right,
        "said": said.total(),
        "true": true.total(),
        "off": sum(abs(said[sku] - true[sku]) for sku in said | true),
        "present": len(true),
        "present and missing": len(true.keys() & found["missing"]),
        "absent": len(skus) - len(true),
        "absent and missing": len(set(found["missing"]) - true.keys()),
        "warned": bool(found["warnings"]),
    } | found["seconds"]


def measure_boxes(client: httpx.Client, photos: Sequence[AnnotatedPhoto], skus: set[str]) -> None:
    """Scan each photo with its true boxes, and print the figures of those that name a SKU."""
    rows = []
    for photo in photos:
        items = scan(client, photo, boxes=json.dumps(photo.boxes.astype(float).round(2).tolist()))["items"]
        labels = (photo.labels[i] for i in match(as_boxes([item["box"] for item in items]), photo.boxes))
        scored = [(item, label) for item, label in zip(items, labels, strict=True) if label]
        known = np.array([label in skus for _, label in scored], bool)
        right = np.array([item["matches"][0]["sku"] == label for item, label in scored], bool)
        matched = np.array([item["status"] == "match" for item, _ in scored], bool)
        rows.append([each.sum() for each in (known, right, matched, right & matched, ~known, matched & ~known)])
    known, right, matched, rightly_matched, strangers, strangers_matched = np.array(rows).T
    print(f"{known.sum():,} given boxes of the catalogue's SKUs, and {strangers.sum():,} of others")
    show_interval("top-1", right, known)
    show_interval("rightly matched", rightly_matched, known)
    show_interval("match precision", rightly_matched, matched)
    show_interval("others matched", strangers_matched, strangers)


def measure_counts(client: httpx.Client, photos: Sequence[AnnotatedPhoto], skus: set[str]) -> None:
    """Scan each photo, and print the figures of all the scans together."""
    sums, rows, faults, shares, run = Counter[str](), [], [], [], secrets.token_hex(4)
    for number, photo in enumerate(photos):
        plan, store = PlantedPlan(photo, skus, seed=number), f"{run} {number}"
        answer(client.put(f"/v1/planograms/{ASSORTMENT}", json={"rows": plan.rows}))
        found = scan(client, photo, assortment=ASSORTMENT, planogram=ASSORTMENT, store=store, shelf="1")
        faults.append(plan.score(answer(client.get(f"/v1/scans/{found['id']}/compliance")), found["items"]))
        shares.append(share_errors(answer(client.get("/v1/reports/share", params={"store": store})), photo, skus))
        sums.update(counts := tally(found, photo, skus))
        rows.append([counts[name] for name in ("right", "said", "true", "off")])
    print(f"{sums['true']:,} facings of a catalogue of {len(skus):,} SKUs, by {found['detector']} and {found['model']}")
    right, said, true, off = np.array(rows).T
    show_interval("precision", right, said)
    show_interval("recall", right, true)
    show_interval("F1", 2 * right, said + true)
    show_interval("count error", off, true)
    for state, name in (("present", "on the shelf, wrongly"), ("absent", "not on the shelf, rightly")):
        missing = sums[f"{state} and missing"]
        show(f"SKUs {name} called missing", missing, sums[state], f"{missing:,} of {sums[state]:,}")
    show("scans with a warning", sums["warned"], len(photos))
    seconds = f"{sums['detect'] / len(photos):.2f} of {sums['total'] / len(photos):.2f} s a photo"
    show("finding the boxes, as a share of a scan's time", sums["detect"], sums["total"], seconds)
    planted, found_faults, false_alarms, undecided, positions = np.array(faults).T
    show_interval(f"planted faults found, of {planted.sum()}", found_faults, planted)
    show("false alarms a shelf, not in %", false_alarms.mean(), 100, f"median {np.median(false_alarms):g}")
    show_interval("positions undecided", undecided, positions)
    errors = [np.sum(each) for each in shares], [len(each) for each in shares]
    show_interval("a SKU's share of a shelf, off by", *errors)
    show("the same, for the worst SKU of a shelf", np.mean([max(each) for each in shares if each]))


def share_errors(report: Any, photo: AnnotatedPhoto, skus: set[str]) -> list[float]:
    """Return how far the share of each SKU that is on a shelf is off. A scan with a warning is in no report."""
    said = {row["group"]: row["share"] for row in report["items"]}
    true = Counter(label for label in photo.labels if label in skus) if report["shelves"] else {}
    return [abs(said.get(sku, 0) - count / len(photo.labels)) for sku, count in true.items()]


def measure_overlap(client: httpx.Client, photos: Sequence[AnnotatedPhoto]) -> None:
    """Scan each photo as several, and print how far their totals are from those of the whole photos."""
    wholes = [
        len(answer(client.post("/v1/detect", files={"image": each.path.read_bytes()}))["boxes"]) for each in photos
    ]
    for name, cut in (("two side by side", side_by_side), ("six in a grid", in_a_grid)):
        scans = [scan(client, each, cut(Image.open(each.path), seed)) for seed, each in enumerate(photos)]
        apart = sum(any(warning["code"] == "no_overlap" for warning in each["warnings"]) for each in scans)
        print(f"{sum(wholes):,} products, as {name}. {apart} of {len(scans)} scans were not joined")
        show_interval("total off by", np.abs(np.subtract([each["facings"] for each in scans], wholes)), wholes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("test", metavar="PHOTOS", type=Path)
    parser.add_argument("--limit", type=int, help="measure on only this many of PHOTOS")
    parser.add_argument("--training", type=Path, help="other photos, to train the detector on")
    parser.add_argument("--photos", type=int, help="train on only this many of them, held-out ones included")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--references", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS)
    parser.add_argument("--data", type=Path, help="where the installation is kept between runs")
    parser.add_argument("--model", default=DEFAULT, help="the encoder of a new installation")
    options = parser.parse_args()
    has_folder = (True, options.training, options.references, options.references, True)
    parts = options.only or [part for part, given in zip(PARTS, has_folder, strict=True) if given]
    if "train" in parts and not options.training:
        parser.error("the part train needs --training")
    photos = read_photos(options.test, options.limit)
    training = read_photos(options.training, options.photos) if "train" in parts else []
    if {photo.path.resolve() for photo in photos} & {photo.path.resolve() for photo in training}:
        parser.error("the detector would be measured on photos that it was trained on")
    print(f"{len(photos):,} photos with {sum(len(photo.boxes) for photo in photos):,} boxes. Figures are in %.")

    with service(options.model, options.data) as (client, _):
        if "detect" in parts or "train" in parts:
            result(client, f"/v1/models/{BUILT_IN_ID}/activate")
        if "detect" in parts:
            print(f"{BUILT_IN_ID}, as installed")
            measure_detector(client, photos)
        if "train" in parts:
            model = train(client, training, options.minutes)
            print(f"{model}, after {len(training):,} photos and {options.minutes:g} minutes")
            measure_detector(client, photos)
        skus = stock(client, options.references) if "boxes" in parts or "counts" in parts else set()
        if skus and not any(skus.intersection(photo.labels) for photo in photos):
            sys.exit("No class of the photos is a SKU of the catalogue, so there is nothing to count.")
        if "boxes" in parts:
            measure_boxes(client, photos, skus)
        if "counts" in parts:
            measure_counts(client, photos, skus)
        if "overlap" in parts:
            measure_overlap(client, photos)


if __name__ == "__main__":
    main()
