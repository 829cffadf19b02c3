"""Export a built-in encoder into the cache folder, once."""

import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock

from skulens.registry.builtin import BUILT_IN, BuiltIn
from skulens.vision import Bundle, BundleError
from skulens_worker.context import Context, JobFailed
from skulens_worker.weights import fetch_weights

_FETCHED = 0.6  # the share of the job's progress that fetching takes


def run(context: Context, *, model: str) -> dict[str, Any]:
    encoder = BUILT_IN[model]
    folder = encoder.bundle_folder(context.settings.cache_dir)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):  # installations share a cache
            try:
                Bundle.open(folder)
            except BundleError:
                _export(context, encoder, folder)
    except OSError as error:
        detail = f"Writing the encoder failed: {error}. Make room, or set SKULENS_CACHE_DIR to a writable folder."
        raise JobFailed("export_failed", detail) from error
    return {"model": model}


def _export(context: Context, encoder: BuiltIn, folder: Path) -> None:
    staging = Path(f"{folder}.partial")
    for leftover in (folder, staging):
        shutil.rmtree(leftover, ignore_errors=True)
    weights = fetch_weights(
        encoder, context.settings.weights_dir, lambda fraction, message: context.report(fraction * _FETCHED, message)
    )

    context.report(_FETCHED, "Loading the weights")
    from skulens_training.backbones import build_backbone  # torch takes seconds to import, so only once it is needed
    from skulens_training.export import export_bundle

    module = build_backbone(encoder.name, weights=weights, image_size=encoder.input_size)
    context.report(0.75, "Exporting the encoder and checking it against the original")
    staging.mkdir()
    origin = {"name": encoder.name, "repository": encoder.repository, "revision": encoder.revision}
    export_bundle(module, staging, input_size=encoder.input_size, mean=encoder.mean, std=encoder.std, origin=origin)
    staging.rename(folder)
