"""A temporary service, and drawn pictures for it."""

import io
import os
import re
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from PIL import Image

from skulens.vision import packages


def jpeg(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "JPEG", quality=90)
    return buffer.getvalue()


def views(seeds: range) -> list[bytes]:
    return [
        jpeg(packages.on_shelf(packages.draw(packages.PACKAGES[seed % len(packages.PACKAGES)]), seed)) for seed in seeds
    ]


@contextmanager
def service(
    model: str, data: Path | None = None, *, workers: int = 1, threads: int | None = None
) -> Iterator[tuple[httpx.Client, int]]:
    """A client of a new installation, or of the one in `data`, and the id of its API process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key = secrets.token_hex(24)
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"}, timeout=600, trust_env=False
    )
    with tempfile.TemporaryDirectory() as new:
        own = {"DATA_DIR": str(data or new), "ADMIN_KEY": key, "MODEL": model, "DATABASE_URL": "", "STORAGE_URL": ""}
        own |= {"THREADS": str(threads)} if threads else {}
        environment = (
            os.environ | {f"SKULENS_{name}": value for name, value in own.items()} | {"SKULENS_BROKER_URL": ""}
        )
        command = [sys.executable, "-m", "skulens", "serve", "--port", str(port), "--workers", str(workers)]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None:
                    with suppress(httpx.TransportError):
                        if (answer := client.get("/readyz").json()).get("code") != "model_loading":
                            break
                    time.sleep(0.1)
                else:
                    sys.exit("The service did not start.")
                if "model" not in answer:
                    sys.exit(answer["detail"])
                yield client, process.pid
            finally:
                process.terminate()


def result(client: httpx.Client, path: str, **options: Any) -> Any:
    """Of the job that this request starts."""
    job = client.post(path, **options).raise_for_status().json()
    while job["state"] in ("queued", "running"):
        time.sleep(0.25)
        job = client.get(f"/v1/jobs/{job['id']}").raise_for_status().json()
    return job["result"] or sys.exit(str(job["error"]))


def post(client: httpx.Client, path: str, images: list[bytes], **form: str) -> object:
    files = [("images", ("crop.jpg", image)) for image in images]
    return client.post(path, files=files, data=form).raise_for_status().json()


def peak_memory(pid: int) -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024


def in_turns(*sides: Callable[[], object], rounds: int) -> list[float]:
    """The median seconds of each. They take turns, so that a machine whose speed drifts treats them alike."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, seconds in zip(sides, times, strict=True):
            time.sleep(0.15)  # the other side's threads spin for a while before they sleep
            start = time.perf_counter()
            side()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in times]


class Targets:
    """Prints each figure beside its target."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def note(self, name: str, value: float, detail: str = "", *, least: float = 0, most: float = 0) -> None:
        met = value >= least and (not most or value <= most)
        target = f"at least {least:g}" if least else f"at most {most:g}" if most else ""
        print(f"{name:58}{value:8.2f}  {target:15}{'' if met else 'MISSED  '}{detail}", flush=True)
        self.missed += [] if met else [name]
