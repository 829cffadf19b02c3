"""An activation, against the bare encoder on crops that are already decoded.

    python benchmarks/activation_speed.py [--model NAME] [--references N] [--rounds N]

The activation is timed from its request until its job has succeeded, so with the start of its process, the loading of
the model, reading, decoding, storing and calibrating. Each round activates a new copy of the model, and then times the
bare encoder. Exits with 1 if the target is missed.
"""

import argparse
import io
import statistics
import sys
import tempfile
import time
import zipfile

from installation import post, result, service, views

from skulens.core.settings import read_settings
from skulens.registry.arithmetic import load_encoder
from skulens.registry.builtin_models import BUILT_IN, DEFAULT
from skulens.vision import Bundle, read_crop

LEAST_SHARE = 0.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", choices=BUILT_IN, default=DEFAULT)
    parser.add_argument("--references", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pictures = views(range(options.references))

    with service("resnet18") as (client, _), tempfile.TemporaryDirectory() as folder:
        for model in (options.model, "resnet18"):  # has it exported while the catalogue is empty
            result(client, f"/v1/models/{model}/activate")
        archive = client.get(f"/v1/models/{options.model}/bundle").raise_for_status().content
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        encoder = load_encoder(Bundle.open(folder), read_settings())
        crops = [read_crop(picture, encoder.bundle.input_size) for picture in pictures]
        encoder.embed(crops[:8])
        for i in range(0, len(pictures), 10):
            post(client, "/v1/references", pictures[i : i + 10], sku=str(i), name=str(i))

        activating, bare = [], []
        for _ in range(options.rounds):
            copy = result(client, "/v1/models", files={"file": ("model.zip", archive)})["model"]
            start = time.perf_counter()
            embedded = result(client, f"/v1/models/{copy}/activate")["embedded"]
            activating.append(embedded / (time.perf_counter() - start))
            time.sleep(2)  # the API loads its index
            start = time.perf_counter()
            bare.append(len(encoder.embed(crops)) / (time.perf_counter() - start))

    ours, theirs = statistics.median(activating), statistics.median(bare)
    print(f"References a second: bare encoder {theirs:.1f}, activation {ours:.1f}, which is {ours / theirs:.0%}")
    if ours / theirs < LEAST_SHARE:
        sys.exit(f"Missed: {LEAST_SHARE:.0%}.")


if __name__ == "__main__":
    main()
