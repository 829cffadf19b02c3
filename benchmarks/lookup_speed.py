"""A lookup over HTTP against the same encoder in eager PyTorch, and the API process's peak memory (Linux).

    python benchmarks/lookup_speed.py [--model NAME]

Both sides get the same JPEG files, the same references and every core. They take turns, so that a machine whose
speed drifts treats them alike. Exits with 1 if a target is missed.
"""

import argparse
import io
import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from installation import jpeg, post, service, views
from PIL import Image
from torchvision.transforms import v2

from skulens.cli import packages
from skulens.registry.builtin import BUILT_IN, DEFAULT, BuiltIn
from skulens.settings import read_settings
from skulens_training.backbones import build_backbone
from skulens_worker.weights import fetch_weights

LEAST_SPEEDUP = 1.2
MOST_MEMORY = 1.5e9
REFERENCES = 120
ROUNDS = 12

Lookup = Callable[[list[bytes]], object]


def eager(encoder: BuiltIn, references: list[bytes]) -> Lookup:
    """The script that one would write without a service."""
    weights = fetch_weights(encoder, read_settings().weights_dir, lambda *_: None)
    network = build_backbone(encoder.name, weights=weights)
    resize = v2.Resize((encoder.input_size,) * 2, v2.InterpolationMode.BICUBIC)
    prepare = v2.Compose(
        [resize, v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(encoder.mean, encoder.std)]
    )

    @torch.inference_mode()
    def embed(images: list[bytes]) -> torch.Tensor:
        pixels = torch.stack([prepare(Image.open(io.BytesIO(image)).convert("RGB")) for image in images])
        return torch.nn.functional.normalize(network(pixels))

    known = torch.cat([embed(references[i : i + 8]) for i in range(0, len(references), 8)])
    return lambda images: (embed(images) @ known.T).topk(5)


def median_seconds(lookups: list[Lookup], requests: list[list[bytes]]) -> list[float]:
    times: list[list[float]] = [[] for _ in lookups]
    for _ in range(ROUNDS):
        for lookup, seconds in zip(lookups, times, strict=True):
            time.sleep(0.3)  # the other side's threads spin for a while before they sleep
            lookup(requests[0][:1])
            for images in requests:
                start = time.perf_counter()
                lookup(images)
                seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in times]


def peak_memory(pid: int) -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=BUILT_IN, default=DEFAULT)
    encoder = BUILT_IN[parser.parse_args().model]
    references, crops = views(range(REFERENCES)), views(range(REFERENCES, REFERENCES + 16))

    with service(encoder.name) as (client, pid):
        for i, reference in enumerate(references):
            post(client, "/v1/references", [reference], sku=str(i), name=str(i))
        lookups = [eager(encoder, references), lambda images: post(client, "/v1/lookup", images)]
        speedups = []
        for title, requests in (("1 crop", [[crop] for crop in crops[:8]]), ("16 crops", [crops])):
            theirs, ours = median_seconds(lookups, requests)
            speedups.append(theirs / ours)
            print(f"{title}: PyTorch {theirs * 1e3:.0f} ms, HTTP {ours * 1e3:.0f} ms, {theirs / ours:.2f}x as fast")
        print(f"API process, peak so far: {peak_memory(pid) / 1e9:.2f} GB")

        photo = packages.draw(packages.RANGE[0]).resize((8000, 6000))
        boxes = [[400 * x, 400 * y, 400, 400] for x in range(20) for y in range(15)]
        post(client, "/v1/lookup", [jpeg(photo)], boxes=json.dumps(boxes))
        memory = peak_memory(pid)
        print(f"API process, peak after a 48-megapixel photo with {len(boxes)} boxes: {memory / 1e9:.2f} GB")

    if speedups[0] < LEAST_SPEEDUP or memory >= MOST_MEMORY:
        sys.exit(f"Missed: one crop {LEAST_SPEEDUP}x as fast, in under {MOST_MEMORY / 1e9} GB.")


if __name__ == "__main__":
    main()
