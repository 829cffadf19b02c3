"""Scans: against the script that one would write without a service, as shelves grow, and with two processes (Linux).

    python benchmarks/scan_speed.py PHOTOS --references FOLDER [--scans FOLDER [--minutes M]] [--data FOLDER]
                                    [--only PART ...] [--sample N]

PHOTOS is a COCO or YOLO set, whose classes are the SKUs of the references. The baseline decodes a photo, runs the same
detector, and puts every crop through the default encoder in eager PyTorch, in batches. It is timed on a sample of the
photos, and compared by the product. A scan is timed from its upload to its answer, over HTTP.

    plain      With the cascade turned off, on all the photos, with the facings' F1 as `shelves.py` counts it.
    installed  The same, as installed.
    boxes      The time until a running scan has its boxes, on the sample.
    size       The time and the peak memory for one photo repeated ten times over, against that photo alone.
    processes  Scans a minute with two processes against one, with a core each.
    improved   After the photos in `--scans` have been scanned, `improve` has run, and what it offers is activated.
               Every fifth SKU is registered only after that, so each part gives those SKUs' F1 too.

`--data` keeps the installation between runs, so that the references are embedded once. `improved` changes its models.
On a processor with VNNI, put ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2 and another
SKULENS_CACHE_DIR before the command to measure without it. Exits with 1 on a miss.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
import torch
from eager import eager_encoder
from installation import Targets, peak_memory, result, service
from intervals import with_interval
from PIL import Image
from shelves import answer, read_photos, scan, stock, tally

from skulens.annotations import AnnotatedPhoto
from skulens.registry.builtin_models import BUILT_IN, DEFAULT
from skulens.vision import Bundle
from skulens.vision.detector import BUILT_IN_FOLDER, Detector
from skulens.vision.runtime import processor

PARTS = ("plain", "installed", "boxes", "size", "processes", "improved")
BATCH = 16
HAS_VNNI = "vnni" in Path("/proc/cpuinfo").read_text() and "ONEDNN_MAX_CPU_ISA" not in os.environ


def time_baseline(photos: Sequence[AnnotatedPhoto], references: int) -> tuple[float, float]:
    """Return the baseline's seconds for each product, and for each photo."""
    detector, embed = Detector(Bundle.open(BUILT_IN_FOLDER)), eager_encoder(BUILT_IN[DEFAULT])
    known = torch.zeros(references, embed([Image.new("RGB", (64, 64))] * BATCH).shape[1])
    start, products = time.perf_counter(), 0
    for photo in photos:
        picture = Image.open(photo.path).convert("RGB")
        crops = [picture.crop((x, y, x + w, y + h)) for x, y, w, h in detector.detect(picture).boxes.tolist()]
        for first in range(0, len(crops), BATCH):
            (embed(crops[first : first + BATCH]) @ known.T).topk(5)
        products += len(crops)
    seconds = time.perf_counter() - start
    return seconds / products, seconds / len(photos)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    done = work()
    return time.perf_counter() - start, done


def measure_scans(
    targets: Targets, name: str, client: httpx.Client, photos: Sequence[AnnotatedPhoto], baseline: float, least: float
) -> None:
    """Scan each photo, and note how many times as fast as the `baseline` for a product that is, and its F1."""
    skus = stock(client, None)
    scan(client, photos[0])  # which may load a model
    before = encoded_crops(client)
    seconds, scans = zip(*(timed(lambda photo=photo: scan(client, photo)) for photo in photos), strict=True)
    products, embedded = sum(each["facings"] for each in scans), encoded_crops(client) - before
    detail = (
        f"{np.mean(seconds):.1f} s for {products / len(photos):.0f}; {embedded / products:.0%} by {scans[0]['model']}"
    )
    targets.note(f"A scan {name}, times as fast", baseline * products / sum(seconds), detail, least=least)
    print(f"  F1 in %: {f1(scans, photos, skus)}; of every fifth SKU: {f1(scans, photos, newcomers(skus))}", flush=True)


def newcomers(skus: set[str]) -> set[str]:
    return set(sorted(skus)[::5])


def f1(scans: Sequence[Any], photos: Sequence[AnnotatedPhoto], skus: set[str]) -> str:
    """Return the F1 of the facings of some SKUs, with its interval."""
    named = [found | {"items": [item for item in found["items"] if item["sku"] in skus]} for found in scans]
    counts = [tally(found, photo, skus) for found, photo in zip(named, photos, strict=True)]
    right, said, true = np.array([[each[name] for name in ("right", "said", "true")] for each in counts]).T
    return with_interval(2 * right, said + true)


def encoded_crops(client: httpx.Client) -> float:
    """Return how many crops the active encoder has embedded."""
    lines = client.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith("skulens_encoder_batch_crops_sum"))


def seconds_to_boxes(client: httpx.Client, photo: AnnotatedPhoto) -> float:
    start = time.perf_counter()
    found = answer(client.post("/v1/scans", files={"images": photo.path.read_bytes()}))
    while not (found["boxes"] or found["finished_at"]):
        time.sleep(0.03)
        found = answer(client.get(f"/v1/scans/{found['id']}"))
    seconds = time.perf_counter() - start
    client.get(f"/v1/scans/{found['id']}", headers={"Prefer": "wait=120"})
    return seconds


def measure_size(targets: Targets, client: httpx.Client, pid: int, photos: Sequence[AnnotatedPhoto]) -> None:
    """Compare the photo that has nearest to 60 products with ten copies of it in one picture."""
    small = min(photos, key=lambda photo: abs(len(photo.boxes) - 60))
    with tempfile.TemporaryDirectory() as scratch:
        large = replace(small, path=Path(scratch, "large.jpg"))
        Image.fromarray(np.tile(Image.open(small.path).convert("RGB"), (2, 5, 1))).save(large.path, quality=95)
        figures = []
        for photo in (small, large):
            scan(client, photo)
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # which resets the peak
            seconds, found = timed(lambda photo=photo: scan(client, photo))
            figures.append((found["facings"], seconds, peak_memory(pid) / 1e6))
    (few, *of_few), (many, *of_many) = figures
    for name, unit, most, one, ten in zip(("Time", "Memory"), ("s", "MB"), (10, 1.5), of_few, of_many, strict=True):
        targets.note(f"{name} for {many} products, against {few}", ten / one, f"{ten:.1f}, {one:.1f} {unit}", most=most)


def scans_a_minute(data: Path, photos: Sequence[AnnotatedPhoto], processes: int) -> float:
    """Return the rate of a service with a core for each process, whose queue is never empty."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:processes])
    try:
        with service(DEFAULT, data, workers=processes, threads=1) as (client, _), ThreadPoolExecutor(4) as senders:
            list(senders.map(lambda photo: scan(client, photo), [photos[0]] * 2 * processes))  # each loads its models
            queue = sorted(list(photos) * processes, key=lambda photo: -len(photo.boxes))  # so that both end together
            seconds, _ = timed(lambda: list(senders.map(lambda photo: scan(client, photo), queue)))
    finally:
        os.sched_setaffinity(0, cores)
    return 60 * len(queue) / seconds


def improve(client: httpx.Client, photos: Sequence[AnnotatedPhoto], minutes: float) -> None:
    """Scan some photos, improve without the newcomers, and activate any quantised encoder and draft that it offers."""
    while earlier := answer(client.get("/v1/scans"))["items"]:  # or the draft would be distilled on the test photos
        for each in earlier:
            client.delete(f"/v1/scans/{each['id']}").raise_for_status()
    for sku in newcomers(stock(client, None)):
        client.delete(f"/v1/skus/{quote(sku, safe='')}").raise_for_status()
    for photo in photos:
        scan(client, photo)
    found = result(client, "/v1/jobs", json={"kind": "improve", "minutes": minutes})
    print(*found["candidates"], *found["warnings"], f"Crops of scans: {found['scan_crops']}", sep="\n", flush=True)
    if found["draft"] != found["active_draft"]:
        result(client, f"/v1/models/{found['draft']}/activate", params={"draft": True})
    for each in found["candidates"]:
        if each["name"] == "quantised":
            result(client, f"/v1/models/{each['model']}/activate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("test", metavar="PHOTOS", type=Path)
    parser.add_argument("--references", type=Path)
    parser.add_argument("--scans", type=Path, help="other photos, which are scanned before `improve`")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--data", type=Path, help="where the installation is kept between runs")
    parser.add_argument("--only", nargs="+", choices=PARTS)
    parser.add_argument("--sample", type=int, default=6, help="the number of photos for the slow parts")
    options = parser.parse_args()
    parts, targets = options.only or PARTS[: None if options.scans else -1], Targets()
    if "improved" in parts and not options.references:
        parser.error("`improved` needs --references, to register the newcomers from.")
    photos, sample = read_photos(options.test, None), read_photos(options.test, options.sample)
    print(f"{len(os.sched_getaffinity(0))} cores, {'with' if HAS_VNNI else 'without'} VNNI: {processor()}")

    with tempfile.TemporaryDirectory() as scratch:
        data = options.data or Path(scratch)
        with service(DEFAULT, data) as (client, pid):
            answer(client.patch("/v1/calibration", json={"automatic": False, "cascade": True}))  # nothing else runs
            stock(client, options.references)
            if not answer(client.get("/v1/calibration"))["up_to_date"]:
                result(client, "/v1/jobs", json={"kind": "calibrate"})
            print(answer(client.get("/v1/calibration"))["cascade_status"])
            by_product, by_photo = time_baseline(sample, answer(client.get("/v1/catalogue/health"))["store_photos"] + 5)
            print(f"The baseline takes {by_product * 1e3:.0f} ms a product, and {by_photo:.1f} s a photo", flush=True)
            if "plain" in parts:
                answer(client.patch("/v1/calibration", json={"cascade": False}))
                measure_scans(targets, "with no cascade", client, photos, by_product, 0)
                answer(client.patch("/v1/calibration", json={"cascade": True}))
            if "installed" in parts:
                measure_scans(targets, "as installed", client, photos, by_product, 4 if HAS_VNNI else 2)
            if "boxes" in parts:
                seconds = np.mean([seconds_to_boxes(client, photo) for photo in sample])
                targets.note(
                    "Boxes, in % of the baseline's time", 100 * seconds / by_photo, f"{seconds:.2f} s", most=10
                )
            if "size" in parts:
                measure_size(targets, client, pid, photos)
        if "processes" in parts:
            one, two = (scans_a_minute(data, sample, processes) for processes in (1, 2))
            targets.note("Scans a minute, two processes against one", two / one, f"{two:.1f}, {one:.1f}", least=1.7)
        if "improved" in parts:
            with service(DEFAULT, data) as (client, _):
                improve(client, read_photos(options.scans, None) if options.scans else [], options.minutes)
                stock(client, options.references)
                print(answer(client.get("/v1/calibration"))["cascade_status"])
                measure_scans(targets, "after improve", client, photos, by_product, 10 if HAS_VNNI else 6)
    sys.exit(bool(targets.missed))


if __name__ == "__main__":
    main()
