"""SimCLR's images a second, against lightly's standard recipe with the same backbone, size, batch and pictures.

    pip install -c constraints.txt '.[benchmarks]'
    python benchmarks/training_speed.py [--encoder NAME] [--image-size N] [--batch-size N] [--steps N]

lightly runs as its own SimCLR example does: Pillow transforms in a DataLoader, float32, SGD. It gets the better of no
loader processes and one for each core. We use the `study-a` augmentation, which has all its steps and cutout besides.
All take turns, an epoch each, after one epoch to warm up. Exits with 1 if the target is missed.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

from skulens.vision import packages
from skulens_training.backbones import build_backbone
from skulens_training.embedding.data.crops import Crops
from skulens_training.embedding.data.folders import list_folder
from skulens_training.embedding.defaults import resolve
from skulens_training.embedding.plan import build_method
from skulens_training.embedding.task import CollapseMonitor, EmbeddingTask
from skulens_training.engine.cluster import Cluster, join_cluster
from skulens_training.engine.loop import Loop
from skulens_training.engine.progress import silent

MIN_SPEEDUP = {"cpu": 1.2, "cuda": 2.0}
ROUNDS = 3

Epoch = Callable[[], object]


def draw(folder: Path, count: int) -> None:
    """Write `count` drawn packages into `folder`."""
    for i in range(count):
        picture = packages.on_shelf(packages.draw(packages.PACKAGES[i % len(packages.PACKAGES)]), i)
        picture.thumbnail((256, 256))
        picture.save(folder / f"{i}.jpg", quality=90)


def theirs(folder: Path, shape: argparse.Namespace, device: torch.device, workers: int) -> Epoch:
    """Return a function that trains one epoch with lightly."""
    from lightly.data import LightlyDataset
    from lightly.loss import NTXentLoss
    from lightly.models.modules import SimCLRProjectionHead
    from lightly.transforms import SimCLRTransform

    backbone = build_backbone(shape.encoder, weights="random", image_size=shape.image_size)
    model = torch.nn.Sequential(backbone, SimCLRProjectionHead(backbone.width, backbone.width, 128)).to(device).train()
    dataset = LightlyDataset(str(folder), transform=SimCLRTransform(input_size=shape.image_size))
    loader = torch.utils.data.DataLoader(
        dataset, shape.batch_size, shuffle=True, drop_last=True, num_workers=workers, persistent_workers=workers > 0
    )
    criterion, optimiser = NTXentLoss(), torch.optim.SGD(model.parameters(), lr=0.06)

    def epoch() -> None:
        for views, *_ in loader:
            criterion(*(model(view.to(device)) for view in views)).backward()
            optimiser.step()
            optimiser.zero_grad()

    return epoch


def ours(folder: Path, shape: argparse.Namespace, cluster: Cluster, precision: str) -> Epoch:
    """Return a function that trains one epoch with skulens."""
    given = {"encoder": shape.encoder, "image_size": shape.image_size, "batch_size": shape.batch_size}
    given |= {"method": "simclr", "weights": "random", "augmentation": "study-a", "epochs": 1, "precision": precision}
    pictures = list_folder(folder, labels=False, group_by=None).pictures
    method = build_method(resolve(given, cluster), pictures)
    loop = Loop(EmbeddingTask(method, Crops(pictures, shape.image_size, keep=True), cluster))

    def epoch() -> None:
        loop.step, loop.monitor = 0, CollapseMonitor()
        loop.fit(None, silent)

    return epoch


def median_seconds(epochs: dict[str, Epoch], device: torch.device) -> dict[str, float]:
    """Run the epochs in turns, and return each one's median time after the warm-up."""
    times: dict[str, list[float]] = {name: [] for name in epochs}
    for _ in range(1 + ROUNDS):
        for name, epoch in epochs.items():
            start = time.perf_counter()
            epoch()
            if device.type == "cuda":
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--encoder", default="resnet18")
    parser.add_argument("--image-size", type=int, default=128)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--steps", type=int, default=100 if torch.cuda.is_available() else 4, help="in each epoch")
    shape = parser.parse_args()
    count = shape.steps * shape.batch_size

    with tempfile.TemporaryDirectory() as name, join_cluster("auto") as cluster:
        folder = Path(name)
        draw(folder, count)
        device, default = cluster.device, resolve({}, cluster).precision
        peers = {f"lightly, {n} loaders": theirs(folder, shape, device, n) for n in (0, torch.get_num_threads())}
        own = {f"skulens, {each}": ours(folder, shape, cluster, each) for each in dict.fromkeys(["float32", default])}
        seconds = median_seconds(peers | own, device)

    best_peer = min(seconds[name] for name in peers)
    for name, time_taken in seconds.items():
        print(f"{name}: {count / time_taken:,.1f} images a second, {best_peer / time_taken:.2f}x")
    if best_peer / seconds[f"skulens, {default}"] < MIN_SPEEDUP[device.type]:
        sys.exit(f"Missed: {MIN_SPEEDUP[device.type]}x with the default precision, which here is {default}.")


if __name__ == "__main__":
    main()
