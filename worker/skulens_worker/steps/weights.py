"""Fetching exactly the pinned weights of a built-in encoder, from the hub or from the operator's folder."""

import io
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tqdm import tqdm

from skulens.jobs.context import JobFailed, Report
from skulens.registry.builtin_models import BuiltIn
from skulens.vision.bundle import file_sha256
from skulens.vision.published_weights import WEIGHTS


def fetch_weights(encoder: BuiltIn, weights_dir: Path | None, report: Report) -> Path:
    """Return the file of an encoder's weights, after checking its hash. With `weights_dir`, download nothing."""
    path = weights_dir / encoder.name / WEIGHTS if weights_dir else _download(encoder, report)
    report(1.0, "Checking the weights")
    if not path.is_file():
        raise JobFailed("weights_missing", f"There is no {path}. Put {_source(encoder)} in that folder.")
    if file_sha256(path) != encoder.sha256:
        detail = f"{path.resolve()} is damaged or of another model. Delete it; what is needed is {_source(encoder)}."
        raise JobFailed("weights_damaged", detail)
    return path


def _download(encoder: BuiltIn, report: Report) -> Path:
    """Download an encoder's weights into the hub's cache, and return their path."""

    class Progress(tqdm):  # type: ignore[misc]
        """A progress bar for the hub's client, which reports to the job and draws nothing."""

        def __init__(self, total: int | None = None, initial: int = 0, **_style: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), mininterval=1, miniters=1)

        def display(self, *_args: Any, **_kwargs: Any) -> None:
            if (self.total or 0) > 10**6:
                done = min(self.n, self.total)
                megabytes = f"{done / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                report(done / self.total, f"Downloading {encoder.repository}, {megabytes}")

    report(0.0, f"Downloading {encoder.repository}")
    try:
        return Path(hf_hub_download(encoder.repository, WEIGHTS, revision=encoder.revision, tqdm_class=Progress))
    except Exception as error:  # the client raises its own errors, its HTTP library's and its native downloader's
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise JobFailed(
            "download_failed",
            f"Downloading {encoder.repository} failed ({cause}). Check the disk space and the connection to the "
            f"Hugging Face hub (HTTPS_PROXY, HF_ENDPOINT). Or copy {_source(encoder)} into a folder named "
            f"{encoder.name}, and set SKULENS_WEIGHTS_DIR to the folder above it.",
        ) from error


def _source(encoder: BuiltIn) -> str:
    """Return the words that tell an operator where to get an encoder's weights."""
    return f"{WEIGHTS} from https://huggingface.co/{encoder.repository}/tree/{encoder.revision}"
