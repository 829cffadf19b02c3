"""What one key's worst requests do to another key's lookups, and to the API process's memory.

    python benchmarks/fairness.py [--model NAME] [--seconds N]

One key keeps up each kind of abuse for some seconds, while another looks up a box on a 12-megapixel photo. Exits with 1
if a target is missed.
"""

import argparse
import io
import json
import socket
import statistics
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import psutil
from import_speed import peak_memory
from installation import Targets, jpeg, post, service, views
from PIL import Image

from skulens.core import limits
from skulens.registry.builtin_models import BUILT_IN, DEFAULT
from skulens.vision import packages

MOST_SLOWER = 3  # than the quiet time
MOST_GROWTH_MB = 1_500  # at the peak
MOST_KEPT_MB = 300  # a minute later

Abuse = Callable[[threading.Event], None]  # goes on until the event is set


class Abuser:
    """The kinds of abuse, by two keys of their own."""

    def __init__(self, admin: httpx.Client) -> None:
        self.keys = [admin.post("/v1/keys", json={"name": "x", "role": "lookup"}).json()["key"] for _ in range(2)]
        headers, self.port = {"Authorization": f"Bearer {self.keys[0]}"}, admin.base_url.port
        self.client = httpx.Client(base_url=admin.base_url, headers=headers, timeout=600, trust_env=False)
        self.huge = jpeg(packages.shelves().resize((12_000, 10_000)))
        noise = np.random.default_rng(0).integers(0, 256, (1_700, 1_650, 3), np.uint8)
        Image.fromarray(noise).save(png := io.BytesIO(), "PNG")
        added = admin.post("/v1/references", data={"sku": "x", "name": "x"}, files={"images": png.getvalue()})
        self.heavy = "/v1/references/" + added.json()["references"][0]["id"]

    def kinds(self) -> dict[str, Abuse]:
        whole, small = [[0, 0, 12_000, 10_000]] * 16, [[i * 700, 0, 600, 900] for i in range(16)]
        upload = f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {limits.UPLOAD_BYTES}"
        return {
            "16 whole boxes on 120 megapixels": self.repeating(4, lambda: self.on_huge("/v1/lookup", whole)),
            "16 small boxes on 120 megapixels": self.repeating(4, lambda: self.on_huge("/v1/lookup", small)),
            "60 thumbnails of an 8 MB PNG": self.repeating(60, lambda: self.client.get(self.heavy + "/thumbnail")),
            "150 downloads of it, unread": self.leaving_open([(f"GET {self.heavy}/image", 0, "X: x")] * 150),
            "a header of 61 MiB": self.leaving_open([("GET /healthz", 0, "X: " + "x" * 61 * 2**20)]),
            "two declared bodies of 512 MiB": self.leaving_open([("POST /v1/lookup", key, upload) for key in (0, 1)]),
            "scans of 120 megapixels": self.repeating(2, lambda: self.on_huge("/v1/scans", whole)),
        }

    def on_huge(self, path: str, boxes: list[list[int]]) -> None:
        form = {"data": {"boxes": json.dumps(boxes)}, "files": {"images": self.huge}}
        self.client.post(path, **form, headers={"Prefer": "wait=300"}).raise_for_status()

    def repeating(self, at_once: int, request: Callable[[], object]) -> Abuse:
        def repeat(over: threading.Event) -> None:
            while not over.is_set():
                request()

        def abuse(over: threading.Event) -> None:
            with ThreadPoolExecutor(at_once) as threads:
                list(threads.map(repeat, [over] * at_once))

        return abuse

    def leaving_open(self, requests: list[tuple[str, int, str]]) -> Abuse:
        def abuse(over: threading.Event) -> None:
            with ExitStack() as stack:
                for line, key, header in requests:
                    connection = stack.enter_context(socket.create_connection(("127.0.0.1", self.port)))
                    head = f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {self.keys[key]}\r\n{header}\r\n\r\n"
                    with suppress(ConnectionError):
                        connection.sendall(head.encode())
                over.wait()

        return abuse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=BUILT_IN, default=DEFAULT)
    parser.add_argument("--seconds", type=float, default=10)
    options, targets = parser.parse_args(), Targets()
    photo = jpeg(packages.shelves().resize((4_000, 3_000)))
    with service(options.model) as (client, pid), ThreadPoolExecutor(1) as thread:
        client.patch("/v1/calibration", json={"automatic": False})
        post(client, "/v1/references", views(range(6)), sku="a", name="a")
        abuser = Abuser(client)

        def median_lookup() -> float:
            times, end = [], time.monotonic() + options.seconds
            while (start := time.monotonic()) < end:
                post(client, "/v1/lookup", [photo], boxes="[[100, 100, 600, 900]]")
                times.append(time.monotonic() - start)
            return statistics.median(times)

        with peak_memory(pid):  # as watching it takes some time
            quiet, memory = median_lookup(), psutil.Process(pid).memory_info().rss
        print(f"A quiet lookup takes {1000 * quiet:.0f} ms, in a process of {memory / 1e6:,.0f} MB.")
        for name, abuse in abuser.kinds().items():
            with peak_memory(pid) as peak:
                base = sum(each.memory_info().rss for each in psutil.Process(pid).children(recursive=True))
                abusing = thread.submit(abuse, over := threading.Event())
                try:
                    seconds = median_lookup()
                finally:
                    over.set()
                abusing.result()
            targets.note(f"{name}: time", seconds / quiet, most=MOST_SLOWER)
            targets.note(f"{name}: MB gained", (peak[0] - base - memory) / 1e6, most=MOST_GROWTH_MB)
        time.sleep(60)
        targets.note(
            "MB kept a minute later", max(psutil.Process(pid).memory_info().rss - memory, 0) / 1e6, most=MOST_KEPT_MB
        )
    if targets.missed:
        sys.exit(f"Missed: {', '.join(targets.missed)}.")


if __name__ == "__main__":
    main()
