"""Prometheus metrics. With several API processes, each counts into a shared folder and a scrape adds them up."""

import os
import statistics
from collections import deque
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_CROPS = (1, 2, 4, 8, 16, 32, 64)
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    """The counters and histograms of one API process."""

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
        self.scans = Counter("skulens_scans", "Scans that API processes ran to an end.", ["state"], registry=registry)
        self.scan_seconds = Histogram(
            "skulens_scan_seconds", "Time that those scans took.", ["step"], buckets=_SECONDS, registry=registry
        )
        shared_gauge = partial(Gauge, registry=registry, multiprocess_mode="mostrecent")
        self.unfinished_scans = shared_gauge("skulens_unfinished_scans", "Scans that wait or run, anywhere.")
        self.oldest_scan_seconds = shared_gauge("skulens_oldest_unfinished_scan_seconds", "The age of the oldest.")
        self._seconds_per_crop = deque[float](maxlen=9)

    def record_batch(self, crops: int, seconds: float) -> None:
        """Record a batch that the encoder has run."""
        self._batches.observe(crops)
        self._encoding.inc(seconds)
        self._seconds_per_crop.append(seconds / crops)

    def seconds_per_crop(self) -> float:
        """Return the median encoding time per crop in this process's last few batches, or 0 before the first."""
        return statistics.median(self._seconds_per_crop.copy() or [0.0])

    def render(self) -> bytes:
        """Return the metrics of all API processes, in Prometheus's text format."""
        if SHARED_FOLDER_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        combined = CollectorRegistry()
        multiprocess.MultiProcessCollector(combined)  # type: ignore[no-untyped-call]
        return generate_latest(combined)
