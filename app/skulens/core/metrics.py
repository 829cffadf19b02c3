"""Prometheus metrics. With several API processes, each counts into a shared folder and a scrape adds them up."""

import os
import statistics
from collections import deque

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_CROPS = (1, 2, 4, 8, 16, 32, 64)
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "skulens_http_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self.request_seconds = Histogram(
            "skulens_http_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS, registry=registry
        )
        self.crops = Counter("skulens_crops", "Crops looked up, by their status.", ["status"], registry=registry)
        self._batches = Histogram("skulens_encoder_batch_crops", "Crops in a batch.", buckets=_CROPS, registry=registry)
        self._encoding = Counter("skulens_encoder_seconds", "Time that the encoder was at work.", registry=registry)
        self._paces = deque[float](maxlen=9)

    def note_batch(self, crops: int, seconds: float) -> None:
        self._batches.observe(crops)
        self._encoding.inc(seconds)
        self._paces.append(seconds / crops)

    def seconds_a_crop(self) -> float:
        """In this process's last few batches. It is 0 before the first."""
        return statistics.median(self._paces.copy() or [0.0])

    def render(self) -> bytes:
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        everyone = CollectorRegistry()
        multiprocess.MultiProcessCollector(everyone)  # type: ignore[no-untyped-call]
        return generate_latest(everyone)
