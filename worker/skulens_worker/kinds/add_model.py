"""The runner that adds an uploaded model. If its graph crashes the runtime, only this process dies."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.jobs.context import Context, JobFailed, Outcome, subrange
from skulens.registry.archive import RUN
from skulens.registry.detector_scores import held_out_origin
from skulens.registry.schemas import Score, Source
from skulens.registry.service import add_scores
from skulens.vision import Bundle, BundleError
from skulens.vision.bundle import GRAPH, MANIFEST, Task
from skulens_worker.steps.inputs import unpack_stored
from skulens_worker.steps.models import RESULT, run_files, scores_in, store_model
from skulens_worker.tasks import TASKS

_MAX_JSON_BYTES = {MANIFEST: 2**16, RESULT: 2**28}


def run(context: Context, *, name: str | None, sha256: str) -> Outcome:
    """Check the uploaded bundle, and register it with any scores that came with it."""
    folder, unpacking = Path("the upload"), subrange(context.report, 0, 0.3)
    unpack_stored(context, str(context.job.upload), folder, unpacking, max_bytes=limits.MODEL_BYTES)
    context.report(0.3, "Checking the bundle")
    try:
        bundle = _only_bundle(folder)
        _check_self_contained(bundle)
        TASKS[bundle.task].check(bundle)
        run_folder = bundle.folder / RUN if (bundle.folder / RUN).is_dir() else folder
        scores, origin = _read_result(bundle, run_folder / RESULT) if run_files(bundle, run_folder) else ([], {})
    except BundleError as error:
        raise JobFailed("broken_bundle", f"The ZIP is not a usable model. {error}") from error
    context.report(0.8, "Storing the model")
    kind = "a detector" if bundle.task == Task.DETECTION else bundle.origin.get("encoder", "a model")
    name = name or bundle.origin.get("name") or f"{kind}, uploaded"
    row = store_model(context, bundle, run_folder, name=name, source=Source.UPLOADED, origin=origin)

    def record(session: Session) -> None:
        session.add(row)
        add_scores(session, row.id, scores)

    return Outcome({"model": row.id}, record)


def _only_bundle(folder: Path) -> Bundle:
    """Open the one bundle in an unpacked upload."""
    manifests = list(folder.rglob(MANIFEST))
    if len(manifests) != 1:
        raise BundleError(f"It must hold one {MANIFEST}, beside {GRAPH}, and holds {len(manifests)}.")
    _check_size(manifests[0])
    return Bundle.open(manifests[0].parent)


def _check_self_contained(bundle: Bundle) -> None:
    """Raise `BundleError` if a tensor names a file to take its values from, as the runtime would read it."""
    try:
        graph = onnx.load(bundle.folder / GRAPH, load_external_data=False)
    except DecodeError as error:
        raise BundleError(f"{GRAPH} is not an ONNX file.") from error
    for part in _walk(graph):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location != part.DEFAULT):
            raise BundleError(f"{GRAPH} names a file outside itself. Export it with its weights inside.")


def _walk(message: Message) -> Iterator[Message]:
    """Yield a protobuf message, and every message inside it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _walk(part)


def _read_result(bundle: Bundle, file: Path) -> tuple[list[Score], dict[str, Any]]:
    """Return the scores in a run's result: an encoder's as a list, or a detector's as part of its origin."""
    _check_size(file)
    try:
        result = json.loads(file.read_bytes())
        if bundle.task == Task.DETECTION:
            return [], held_out_origin(result, dataset="its own photos")
        return scores_in(result), {}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BundleError("Its result.json is damaged. Upload the bundle alone.") from error


def _check_size(file: Path) -> None:
    if file.stat().st_size > _MAX_JSON_BYTES[file.name]:
        raise BundleError(f"Its {file.name} is over {_MAX_JSON_BYTES[file.name]:,} bytes.")
