"""The choice of the fastest arithmetic that keeps a model's embeddings, measured once on each machine and cached."""

import hashlib
import json
import logging
import time
from contextlib import suppress
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from skulens.core.processes import trim_heap
from skulens.core.settings import Settings
from skulens.vision import Bundle, Encoder, packages
from skulens.vision.crops import Crop
from skulens.vision.runtime import Arithmetic, Tensor, has_bfloat16, processor

log = logging.getLogger(__name__)

_MAX_DRIFT = 0.02  # from float32, as a share of the mean distance between two packages
_MIN_SAVED_SHARE = 0.2  # of the time; a smaller saving is not worth any drift
_MIN_SAVED_SECONDS = 0.001  # per crop
_BATCH = 4


class Trial(NamedTuple):
    """The time per crop of one arithmetic, and how far its embeddings lie from those of float32."""

    seconds: float
    drift: float


def load_encoder(bundle: Bundle, settings: Settings, *, threads: int | None = None) -> Encoder:
    """Load a bundle in the arithmetic that the settings name, or for `auto` in the best one for this machine."""
    arithmetic = _cached_choice(bundle, settings, threads) if settings.arithmetic == "auto" else settings.arithmetic
    encoder = Encoder(bundle, threads=threads, arithmetic=arithmetic)
    trim_heap()
    return encoder


def choose(trials: dict[Arithmetic, Trial]) -> Arithmetic:
    """Return the fastest arithmetic whose drift is small.

    `trials` is in order of preference: a later one wins only if it is clearly faster than the best so far.
    """
    best = Arithmetic.FLOAT32
    for arithmetic, (seconds, drift) in trials.items():
        min_saving = max(_MIN_SAVED_SHARE * trials[best].seconds, _MIN_SAVED_SECONDS)
        if drift <= _MAX_DRIFT and trials[best].seconds - seconds >= min_saving:
            best = arithmetic
    return best


def _cached_choice(bundle: Bundle, settings: Settings, threads: int | None) -> Arithmetic:
    """Return the cached choice for this bundle and processor, after measuring it if there is none.

    The API and the worker share the cache, so they compute alike.
    """
    key = hashlib.sha256(f"{bundle.sha256} {processor()}".encode()).hexdigest()[:32]
    path = settings.cache_dir / "arithmetic" / f"{key}.json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            with suppress(FileNotFoundError, ValueError):
                return Arithmetic(json.loads(path.read_bytes())["chosen"])
            trials = _run_trials(bundle, threads)
            chosen = choose(trials)
            figures = "; ".join(f"{name} {t.seconds * 1e3:.0f} ms, drift {t.drift:.1%}" for name, t in trials.items())
            log.info("This machine computes %s in %s (%s).", bundle.origin.get("encoder", "a model"), chosen, figures)
            path.write_text(json.dumps({"chosen": chosen, "trials": figures}), encoding="ascii")
            return chosen
    except OSError as error:
        log.warning("Computing in float32, as no choice can be saved (%s). Set SKULENS_ARITHMETIC.", error)
        return Arithmetic.FLOAT32


def _run_trials(bundle: Bundle, threads: int | None) -> dict[Arithmetic, Trial]:
    """Measure each arithmetic that runs here on drawn packages, float32 first. On a GPU, measure only that."""
    drawings = map(packages.draw, islice(cycle(packages.PACKAGES), 2 * _BATCH))
    size = (bundle.input_size, bundle.input_size)
    crops = [np.asarray(packages.on_shelf(drawing, i).resize(size)) for i, drawing in enumerate(drawings)]
    trials = dict[Arithmetic, Trial]()
    exact = None
    for arithmetic in Arithmetic:
        if arithmetic == Arithmetic.BFLOAT16 and not has_bfloat16():
            continue
        try:
            vectors, seconds, on_gpu = _benchmark(Encoder(bundle, threads=threads, arithmetic=arithmetic), crops)
        except RuntimeError as error:
            if exact is None:
                raise
            log.warning("%s does not run here: %s", arithmetic, error)
            continue
        exact = vectors if exact is None else exact
        spread = max(float(np.mean(1 - exact @ exact.T)), 1e-9)
        trials[arithmetic] = Trial(seconds, float(np.square(vectors - exact).sum(axis=1).max()) / 2 / spread)
        if on_gpu:
            break
    return trials


def _benchmark(encoder: Encoder, crops: list[Crop]) -> tuple[Tensor, float, bool]:
    """Return the embeddings, the seconds per crop, and whether a GPU computed them.

    The time is that of the fastest of several runs, because the machine may have other work.
    """
    vectors = encoder.embed(crops)
    seconds = list[float]()
    while len(seconds) < 2 or (sum(seconds) < 0.5 and len(seconds) < 10):
        start = time.perf_counter()
        encoder.embed(crops[:_BATCH])
        seconds.append(time.perf_counter() - start)
    return vectors, min(seconds) / _BATCH, encoder.arithmetic is None
