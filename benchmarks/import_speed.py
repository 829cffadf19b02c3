"""Imports, and the catalogue's pages once it is large.

    python benchmarks/import_speed.py [pictures] [memory] [table] [undo] [--model NAME] [--pictures N]

Each import is timed from the start of its upload until its job has succeeded. Exits with 1 if a target is missed.
"""

import argparse
import io
import random
import statistics
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import openpyxl
import psutil
from installation import result, service, views
from stdnum import ean

from skulens.core.settings import read_settings
from skulens.registry.arithmetic import load_encoder
from skulens.registry.builtin_models import BUILT_IN, DEFAULT
from skulens.vision import Bundle, read_crop

LEAST_SHARE = 0.8  # of the bare encoder's speed
MOST_GROWTH = 1.1  # of the peak memory, for an archive four times as large
MOST_SECONDS = 60  # for 100,000 rows
MOST_UNDO = 2  # times as long as the import
MOST_SLOWER = 3  # a page, at 100,000 SKUs against 1,000


def timed_import(client: httpx.Client, name: str, content: object) -> float:
    start = time.perf_counter()
    if problems := result(client, "/v1/imports", files={"file": (name, content)})["problems"]:
        sys.exit(str(problems[0]))
    return time.perf_counter() - start


def pictures(options: argparse.Namespace) -> bool:
    files = views(range(options.pictures))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for i, content in enumerate(files):
            archive.writestr(f"{i // 10}/{i}.jpg", content)
    with service(options.model) as (client, _), tempfile.TemporaryDirectory() as folder:
        client.patch("/v1/calibration", json={"automatic": False})
        zipfile.ZipFile(io.BytesIO(client.get(f"/v1/models/{options.model}/bundle").content)).extractall(folder)
        encoder = load_encoder(Bundle.open(folder), read_settings())
        crops = [read_crop(content, encoder.bundle.input_size) for content in files[: len(files) // 4]]
        encoder.embed(crops[:8])

        def bare() -> float:
            start = time.perf_counter()
            return len(encoder.embed(crops)) / (time.perf_counter() - start)

        before, ours, after = bare(), len(files) / timed_import(client, "a.zip", packed.getvalue()), bare()
    share = ours / (theirs := (before + after) / 2)
    print(f"Pictures a second: bare encoder {theirs:.1f}, import {ours:.1f}, which is {share:.0%}")
    return share >= LEAST_SHARE


@contextmanager
def peak_memory(pid: int) -> Iterator[list[int]]:
    """Of the service and all its processes together."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                processes = [root := psutil.Process(pid), *root.children(recursive=True)]
                peak[0] = max(peak[0], sum(process.memory_info().rss for process in processes))

    threading.Thread(target=watch, daemon=True).start()
    yield peak
    done.set()


def memory(_: argparse.Namespace) -> bool:
    """Each file is padded to 2 MB, as a phone's is, and the encoder is the quickest."""
    peaks = []
    for count in (200, 800):
        with tempfile.TemporaryFile() as packed, service("resnet18") as (client, pid):
            with zipfile.ZipFile(packed, "w") as archive:
                for i, content in enumerate(views(range(count))):
                    archive.writestr(f"{i // 10}/{i}.jpg", content.ljust(2_000_000, b"\0"))
            with peak_memory(pid) as peak:
                timed_import(client, "a.zip", packed)
        print(f"Peak memory with an archive of {count * 2:,} MB: {peak[0] / 1e6:,.0f} MB")
        peaks += peak
    return peaks[1] <= MOST_GROWTH * peaks[0]


def rows(count: int) -> list[list[str]]:
    rng = random.Random(0)
    words = ["".join(rng.choices("aeioubdfgklmnprstv", k=rng.randint(4, 9))) for _ in range(3_000)]
    table = [["sku", "name", "barcode", "brand", "size"]]
    for code in rng.sample(range(10**7), count):
        barcode = (digits := f"70{rng.randrange(10**10):010}") + ean.calc_check_digit(digits)
        name = " ".join([*rng.sample(words, 2), rng.choice(["coffee", "tea", "milk", "bread", "eggs"])])
        table.append([f"{code:07}", name, barcode, rng.choice(words[:200]), f"{rng.randrange(50, 999)} g"])
    return table


def page_times(client: httpx.Client, listed: list[list[str]]) -> dict[str, float]:
    code, name, barcode, *_ = listed[500]
    cursor = client.get("/v1/skus", params={"limit": 900}).json()["next"]
    queries = {"first page": {}, "later page": {"cursor": cursor}, "common word": {"q": "coffee"}}
    queries |= {"rare words": {"q": name}, "code": {"q": code}, "barcode": {"q": barcode}, "no hit": {"q": "quartz"}}
    urls = {page: httpx.URL("/v1/skus", params={"limit": 48} | query) for page, query in queries.items()}

    def seconds(url: httpx.URL | str) -> float:
        return client.get(url).raise_for_status().elapsed.total_seconds()

    urls |= {"one SKU": httpx.URL(f"/v1/skus/{code}")}
    return {page: statistics.median(seconds(url) for _ in range(31)) for page, url in urls.items()}


def table(_: argparse.Namespace) -> bool:
    listed, book, seconds = rows(100_000), openpyxl.Workbook(write_only=True), {}
    sheet = book.create_sheet()
    for row in listed:
        sheet.append(row)
    book.save(workbook := io.BytesIO())
    lines = [",".join(row).encode() + b"\n" for row in listed]
    pages = []
    for name, content in [("small.csv", b"".join(lines[:1_001])), ("a.csv", b"".join(lines)), ("a.xlsx", workbook)]:
        with service("resnet18") as (client, _pid):
            client.patch("/v1/calibration", json={"automatic": False})
            seconds[name] = timed_import(client, name, content)
            client.get("/readyz")  # which waits until the API has taken the new SKUs in
            pages.append(page_times(client, listed))
    print(f"100,000 rows: {seconds['a.csv']:.0f} s as CSV, {seconds['a.xlsx']:.0f} s as a workbook")
    small, large, _ = pages
    for page in small:
        times = f"{1000 * small[page]:.1f} ms at 1,000 SKUs, {1000 * large[page]:.1f} at 100,000"
        print(f"{page}: {times}, which is {large[page] / small[page]:.2f} times")
    return max(seconds.values()) <= MOST_SECONDS and all(large[page] <= MOST_SLOWER * small[page] for page in small)


def undo(_: argparse.Namespace) -> bool:
    """Undo a table that has overwritten 100,000 SKUs, and then the one that created them."""
    header, *listed = rows(100_000)
    overwriting = [[code, f"wrong {name}", barcode, "other", size] for code, name, barcode, _, size in listed]
    imports, ratios = [], []
    with service("resnet18") as (client, _pid):
        client.patch("/v1/calibration", json={"automatic": False})
        for verb, body in {"creating": listed, "overwriting": overwriting}.items():
            seconds = timed_import(client, "a.csv", "\n".join(map(",".join, [header, *body])).encode())
            imports.append((verb, seconds, client.get("/v1/changes", params={"limit": 1}).json()["items"][0]["job"]))
        for verb, seconds, job in reversed(imports):
            start = time.perf_counter()
            if (count := result(client, f"/v1/imports/{job}/undo")["change_count"]) != len(listed):
                sys.exit(f"Only {count:,} changes were undone.")
            ratios.append((time.perf_counter() - start) / seconds)
            print(f"An import {verb} 100,000 SKUs takes {seconds:.0f} s, and its undo {ratios[-1]:.2f} times that")
    return max(ratios) <= MOST_UNDO


def main() -> None:
    parts = {part.__name__: part for part in (pictures, memory, table, undo)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", choices=BUILT_IN, default=DEFAULT)
    parser.add_argument("--pictures", type=int, default=400)
    options = parser.parse_args()
    if missed := [name for name in options.parts if not parts[name](options)]:
        sys.exit(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
