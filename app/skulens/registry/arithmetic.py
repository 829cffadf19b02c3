"""The fastest arithmetic that leaves a model's embeddings as they are, found by trying each on this machine, once."""

import hashlib
import json
import logging
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from skulens.core.processes import give_back_memory
from skulens.core.settings import Settings
from skulens.vision import Bundle, Encoder, packages
from skulens.vision.crops import Crop
from skulens.vision.runtime import Arithmetic, Tensor, has_bfloat16, processor

log = logging.getLogger(__name__)

_MOST_DRIFT = 0.02  # from float32, as a share of the mean distance between two packages
_LEAST_SAVING = 0.2, 0.001  # of the time, and in seconds a crop: less is not worth any drift
_BATCH = 4


class Trial(NamedTuple):
    seconds: float  # a crop
    drift: float


def load_encoder(bundle: Bundle, settings: Settings, *, threads: int | None = None) -> Encoder:
    arithmetic = _remembered(bundle, settings, threads) if settings.arithmetic == "auto" else settings.arithmetic
    encoder = Encoder(bundle, threads=threads, arithmetic=arithmetic)
    give_back_memory()
    return encoder


def choose(trials: dict[Arithmetic, Trial]) -> Arithmetic:
    """They are in the order of preference."""
    best = Arithmetic.FLOAT32
    for arithmetic, (seconds, drift) in trials.items():
        needed = max(_LEAST_SAVING[0] * trials[best].seconds, _LEAST_SAVING[1])
        if drift <= _MOST_DRIFT and trials[best].seconds - seconds >= needed:
            best = arithmetic
    return best


def _remembered(bundle: Bundle, settings: Settings, threads: int | None) -> Arithmetic:
    """The API and the worker share the note, so they compute alike."""
    key = hashlib.sha256(f"{bundle.sha256} {processor()}".encode()).hexdigest()[:32]
    note = settings.cache_dir / "arithmetic" / f"{key}.json"
    try:
        note.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{note}.lock"):
            with suppress(FileNotFoundError, ValueError):
                return Arithmetic(json.loads(note.read_bytes())["chosen"])
            chosen = choose(trials := _try_each(bundle, threads))
            figures = "; ".join(f"{name} {t.seconds * 1e3:.0f} ms, drift {t.drift:.1%}" for name, t in trials.items())
            log.info("This machine computes %s in %s (%s).", bundle.origin.get("encoder", "a model"), chosen, figures)
            note.write_text(json.dumps({"chosen": chosen, "trials": figures}), encoding="ascii")
            return chosen
    except OSError as error:
        log.warning("Computing in float32, as no choice can be saved (%s). Set SKULENS_ARITHMETIC.", error)
        return Arithmetic.FLOAT32


def _try_each(bundle: Bundle, threads: int | None) -> dict[Arithmetic, Trial]:
    views = (packages.on_shelf(packages.draw(packages.RANGE[i % len(packages.RANGE)]), i) for i in range(2 * _BATCH))
    crops = [np.asarray(view.resize((bundle.input_size,) * 2)) for view in views]
    trials, exact = dict[Arithmetic, Trial](), None
    for arithmetic in Arithmetic:
        if arithmetic == Arithmetic.BFLOAT16 and not has_bfloat16():
            continue
        try:
            vectors, seconds, on_gpu = _timed(Encoder(bundle, threads=threads, arithmetic=arithmetic), crops)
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


def _timed(encoder: Encoder, crops: list[Crop]) -> tuple[Tensor, float, bool]:
    """At its best, as the machine may have other work."""
    vectors, seconds = encoder.embed(crops), list[float]()
    while len(seconds) < 2 or (sum(seconds) < 0.5 and len(seconds) < 10):
        start = time.perf_counter()
        encoder.embed(crops[:_BATCH])
        seconds.append(time.perf_counter() - start)
    return vectors, min(seconds) / _BATCH, encoder.arithmetic is None
