"""Getting a model's bundle onto this machine. A built-in encoder is exported into the cache folder, once."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock

from skulens.core.settings import Settings
from skulens.jobs.context import Context, JobFailed, Report, subrange
from skulens.registry.archive import REINSTALL, fetch_bundle, locate, locate_built_in, pack
from skulens.registry.builtin_models import BUILT_IN, BuiltIn
from skulens.registry.service import require_model
from skulens.vision import Bundle, BundleError
from skulens_worker.steps.torch_export import export_weights
from skulens_worker.steps.weights import fetch_weights

_FETCH_SHARE = 0.6  # the share of an export's progress that fetching takes


def ensure_bundle(context: Context, model: str, report: Report) -> Bundle:
    """Return a model's bundle, after fetching or exporting it. Afterwards, every API process can get it too."""
    with context.db.read() as session:
        row = require_model(session, model)
    location = locate(row, context.settings)
    try:
        bundle = fetch_bundle(location, context.files)
    except BundleError as error:
        if location.file is None:
            raise JobFailed("model_damaged", f"{model} cannot be loaded. {error} {REINSTALL}") from error
        if row.file:
            raise JobFailed("model_damaged", f"{model} cannot be loaded. {error} Upload or train it again.") from error
        return share_built_in(context, model, export_built_in(model, context.settings, report))
    is_shared = location.file is None or context.files.exists(location.file)
    return bundle if is_shared else share_built_in(context, model, bundle)


def share_built_in(context: Context, model: str, bundle: Bundle) -> Bundle:
    """Put a built-in encoder into the file store, if API processes may run on other machines."""
    if context.settings.broker_url and model in BUILT_IN:
        with TemporaryFile(dir=".") as file:
            pack(bundle, file)
            context.files.put(str(locate_built_in(model, context.settings).file), file)
    return bundle


def export_built_in(name: str, settings: Settings, report: Report) -> Bundle:
    """Return a built-in encoder's bundle from the cache, after exporting it if there is no intact one."""
    folder = BUILT_IN[name].bundle_folder(settings.cache_dir)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):  # installations share a cache
            with suppress(BundleError):
                return Bundle.open(folder)
            _export(BUILT_IN[name], folder, settings, report)
            return Bundle.open(folder)
    except OSError as error:
        detail = f"Writing the encoder failed: {error}. Make room, or set SKULENS_CACHE_DIR to a writable folder."
        raise JobFailed("export_failed", detail) from error


def _export(encoder: BuiltIn, folder: Path, settings: Settings, report: Report) -> None:
    """Export an encoder into a staging folder, and rename that to `folder` once it is whole."""
    staging = Path(f"{folder}.partial")
    for leftover in (folder, staging):
        shutil.rmtree(leftover, ignore_errors=True)
    weights = fetch_weights(encoder, settings.weights_dir, subrange(report, 0, _FETCH_SHARE))

    report(_FETCH_SHARE, "Exporting the encoder and checking it against the original")
    staging.mkdir()
    export_weights(encoder.name, weights, staging)
    staging.rename(folder)
