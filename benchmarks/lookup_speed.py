"""Lookups: against the same encoder in eager PyTorch, and in a large catalogue against a small one (Linux).

    python benchmarks/lookup_speed.py [speed] [scale] [--model NAME] [--skus N]

PyTorch and the service get the same JPEG files, the same references and every core. `--model` is for `speed`. `scale`
uses the default model and synthetic references, and needs 8 GB of memory and 10 GB of disk. Exits with 1 on a miss.
"""

import argparse
import io
import json
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import scale
import torch
from eager import eager_encoder
from installation import Targets, in_turns, jpeg, peak_memory, post, result, service, views
from PIL import Image

from skulens.core.settings import read_settings
from skulens.registry.archive import pack
from skulens.registry.builtin_models import BUILT_IN, DEFAULT, BuiltIn
from skulens.vision import Bundle, packages, read_crop
from skulens_training.export.quantisation import quantise

REFERENCES = 120
CLIENTS = 8
ROUNDS = 7

Lookup = Callable[[list[bytes]], object]


def eager(encoder: BuiltIn, references: list[bytes]) -> Lookup:
    """The script that one would write without a service."""
    network = eager_encoder(encoder)

    def embed(images: list[bytes]) -> torch.Tensor:
        return network([Image.open(io.BytesIO(image)).convert("RGB") for image in images])

    known = torch.cat([embed(references[i : i + 8]) for i in range(0, len(references), 8)])
    return lambda images: (embed(images) @ known.T).topk(5)


def encoder_seconds(client: httpx.Client) -> float:
    return float(re.findall(r"\nskulens_encoder_seconds_total (.*)", client.get("/metrics").text)[0])


def throughput(targets: Targets, name: str, client: httpx.Client, theirs: Lookup, least: float) -> None:
    """PyTorch gets its crops in batches, and the service one in each request."""
    crops = views(range(REFERENCES, REFERENCES + 32))
    with ThreadPoolExecutor(CLIENTS) as clients:
        slow, fast = in_turns(
            lambda: [theirs(crops[i : i + CLIENTS]) for i in range(0, len(crops), CLIENTS)],
            lambda: list(clients.map(lambda crop: post(client, "/v1/lookup", [crop]), crops)),
            rounds=ROUNDS,
        )
    detail = f"{len(crops) / fast:.1f}, {len(crops) / slow:.1f}"
    targets.note(f"Crops a second, {name}, {CLIENTS} clients / PyTorch", slow / fast, detail, least=least)


def latency(targets: Targets, client: httpx.Client, theirs: Lookup) -> None:
    crop, photo = views(range(1)), [jpeg(packages.draw(packages.PACKAGES[0]).resize((8000, 6000)))]
    boxes = json.dumps([[400 * x, 400 * y, 400, 400] for x in range(20) for y in range(5)])
    slow, alone = in_turns(lambda: theirs(crop), lambda: post(client, "/v1/lookup", crop), rounds=3 * ROUNDS)
    targets.note("One crop, PyTorch / HTTP", slow / alone, f"{slow * 1e3:.0f} ms, {alone * 1e3:.0f} ms", least=1.2)

    def overhead(name: str, images: list[bytes], times: int, **form: str) -> None:
        before, start = encoder_seconds(client), time.perf_counter()
        for _ in range(times):
            post(client, "/v1/lookup", images, **form)
        seconds = time.perf_counter() - start
        rest = seconds - (encoder_seconds(client) - before)
        detail = f"{rest / times * 1e3:.1f} of {seconds / times * 1e3:.0f} ms"
        targets.note(f"All but the encoder, %, {name}", 100 * rest / seconds, detail, most=10)

    overhead("one crop", crop, 100)
    overhead("100 boxes on 48 megapixels", photo, 2, boxes=boxes)
    (large := threading.Thread(target=lambda: post(client, "/v1/lookup", crop * 100))).start()
    (beside,) = in_turns(lambda: post(client, "/v1/lookup", crop), rounds=ROUNDS)
    large.join()
    targets.note("One crop, beside a request of 100 / alone", beside / alone, f"{beside * 1e3:.0f} ms")


def speed(targets: Targets, encoder: BuiltIn) -> None:
    references = views(range(REFERENCES))
    with service(encoder.name) as (client, pid), tempfile.TemporaryDirectory() as folder:
        client.patch("/v1/calibration", json={"automatic": False})
        for i, reference in enumerate(references):
            post(client, "/v1/references", [reference], sku=str(i % 12), name="A drawn package")
        result(client, "/v1/jobs", json={"kind": "calibrate"})
        throughput(targets, "as installed", client, theirs := eager(encoder, references), 1.8)
        latency(targets, client, theirs)
        targets.note("Peak memory, GB", peak_memory(pid) / 1e9, most=1.5)

        bundle = Bundle.open(encoder.bundle_folder(read_settings().cache_dir))
        crops = [read_crop(reference, bundle.input_size) for reference in references[:64]]
        pack(quantise(bundle, crops, Path(folder), lambda _: None), packed := io.BytesIO())
        model = result(client, "/v1/models", files={"file": ("model.zip", packed.getvalue())})["model"]
        result(client, f"/v1/models/{model}/activate")
        client.get("/readyz")
        throughput(targets, "quantised", client, theirs, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["speed", "scale"])
    parser.add_argument("--model", choices=BUILT_IN, default=DEFAULT)
    parser.add_argument("--skus", type=int, default=100_000)
    options, targets = parser.parse_args(), Targets()
    parts = {
        "speed": lambda: speed(targets, BUILT_IN[options.model]),
        "scale": lambda: scale.measure(targets, options.skus),
    }
    for name in options.parts:
        parts[name]()
    if targets.missed:
        sys.exit(f"Missed: {'; '.join(targets.missed)}.")


if __name__ == "__main__":
    main()
