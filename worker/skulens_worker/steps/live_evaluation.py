"""Scoring a labelled dataset against the catalogue as it is served: its references, its fit and its precision."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import select

from skulens.annotations import AnnotatedPhoto
from skulens.catalogue.dates import is_matched
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core import limits
from skulens.jobs.context import Context, JobFailed, Report, subrange
from skulens.matching.matcher import Status
from skulens.matching.ranker import as_score
from skulens.recognition import query as pipeline
from skulens.recognition.drafts import DraftReplica, DraftUnusable
from skulens.recognition.pipeline import recognise
from skulens.recognition.replica import Replica, read_versions
from skulens.recognition.shelves import recognise_shelf
from skulens.registry.active import ModelSwitched
from skulens.registry.arithmetic import load_encoder
from skulens.vision import ImageError
from skulens.vision.cutouts import read_cutout
from skulens.vision.decoder import decoded
from skulens_training.embedding.data.boxes import find_boxes
from skulens_training.embedding.data.folders import Picture, list_folder
from skulens_training.embedding.evaluation.metrics import TOP_K, compute_metrics
from skulens_worker.steps.bundles import ensure_bundle

_COPY_SCORE = 0.997  # a crop whose nearest reference scores this is a copy of it
_CONFUSIONS = 20

Labelled = TypeVar("Labelled", Picture, AnnotatedPhoto)


class _Answer(NamedTuple):
    truth: str
    ranked: list[str]
    status: Status


def evaluate_live(context: Context, folder: Path, report: Report) -> dict[str, Any]:
    """Look up a dataset's labelled pictures, or scan its photos with their own boxes, and return the job's result.

    A label that is no SKU of the catalogue marks a stranger. A crop that is itself a reference is left out.
    """
    with context.db.read() as session:
        state = read_versions(session)
        registered = set(session.scalars(select(SkuRow.code).join(ReferenceRow).where(is_matched()).distinct()))
    encoder = load_encoder(ensure_bundle(context, state.model, subrange(report, 0, 0.05)), context.settings)
    replica = Replica(context.db, model=state.model, dimension=encoder.bundle.dimension, switches=state.switches)
    found, left_out = find_boxes(folder), Counter[str]()
    served = replica.context(encoder, state.precision)
    if found and replica.cascade:
        draft = load_encoder(
            ensure_bundle(context, replica.cascade.model, subrange(report, 0.05, 0.05)), context.settings
        )
        with suppress(DraftUnusable, ModelSwitched):  # scans go without it too; the first search reports a switch
            served = DraftReplica(context.db, context.files, replica, draft).added_to(served)
    sources: Sequence[Picture | AnnotatedPhoto] = (
        _choose([photo for photo in found.photos if any(photo.labels)])
        if found
        else _choose([each for each in list_folder(folder, labels=True, group_by=None).pictures if each.sku])
    )
    answers = list[_Answer]()
    for done, source in enumerate(sources):
        report(0.05 + 0.95 * done / len(sources), f"Looking up, {done:,} of {len(sources):,} pictures")
        try:
            for truth, query in _recognise(source, served):
                listed = query.shortlist.candidates[:TOP_K]
                if listed and as_score(listed[0].logit - replica.matcher.ranker.centroid_weight) >= _COPY_SCORE:
                    left_out["duplicate"] += 1
                elif listed:
                    ranked = [query.shortlist.names[each.sku][0] for each in listed]
                    answers.append(_Answer(truth, ranked, query.verdict.status))
        except ImageError:
            left_out["unreadable"] += 1
        except DraftUnusable as error:
            raise JobFailed("model_switched", f"{error} Calibrate, and retry the job.") from None
        except ModelSwitched:
            raise JobFailed("model_switched", "Another model was activated meanwhile. Retry the job.") from None
    return {"model": state.model, "precision": state.precision} | _summarise(answers, registered, left_out)


def _choose(labelled: list[Labelled]) -> list[Labelled]:
    """Return the `test` part, or everything if there is none, cut down at random to the limit on crops."""
    chosen = [each for each in labelled if each.part == "test"] or labelled
    random.Random(0).shuffle(chosen)
    crops = np.cumsum([len(each.boxes) if isinstance(each, AnnotatedPhoto) else 1 for each in chosen])
    return chosen[: max(int(np.searchsorted(crops, limits.LIVE_CROPS, "right")), 1)]


def _recognise(source: Picture | AnnotatedPhoto, context: pipeline.Context) -> Iterator[tuple[str, pipeline.Query]]:
    """Yield the label and the recognised query of a picture, or of each labelled box on a photo."""
    assert context.encoder
    with source.path.open("rb") as file:
        if isinstance(source, Picture):
            query = pipeline.Query.from_cutout(read_cutout(file, context.encoder.bundle.input_size))
            labels, queries = [source.sku], recognise([query], context)
        else:
            boxes = source.boxes[: limits.SCAN_ITEMS].astype(float).round(2).tolist()
            with decoded(file) as picture:
                labels, queries = source.labels, recognise_shelf(picture, boxes, context)
    return ((label, query) for label, query in zip(labels, queries, strict=False) if label)


def _summarise(answers: Sequence[_Answer], registered: set[str], left_out: Counter[str]) -> dict[str, Any]:
    """Return the result's figures, in the shape of the other protocols' and with those of the statuses added."""
    known = [each for each in answers if each.truth in registered]
    strangers = [each for each in answers if each.truth not in registered]
    if not known:
        causes = f"{left_out['duplicate']:,} are references themselves, and {len(strangers):,} have other labels"
        raise JobFailed("no_queries", f"No picture shows a SKU of the catalogue afresh: {causes}.")
    ranked = np.array([(each.ranked + [""] * TOP_K)[:TOP_K] for each in known])
    matches = [each for each in answers if each.status == Status.MATCH]
    right = sum(each.ranked[0] == each.truth for each in matches)
    metrics = {
        **compute_metrics(ranked, np.array([each.truth for each in known])),
        "match_precision": right / len(matches) if matches else None,
        "known_matched": right / len(known),
        "strangers_matched": sum(each.status == Status.MATCH for each in strangers) / len(strangers)
        if strangers
        else None,
    }
    pairs = Counter(tuple(sorted((each.truth, each.ranked[0]))) for each in known if each.ranked[0] != each.truth)
    reasons = {"duplicate": "are references of the catalogue", "unreadable": "cannot be read"}
    return {
        "metrics": metrics,
        "untrained": {},
        "protocols": {"live": metrics},
        "comparison": None,
        "queries": {"used": len(known), "strangers": len(strangers), "matches": len(matches), "left_out": left_out},
        "confusions": [{"skus": list(pair), "count": count} for pair, count in pairs.most_common(_CONFUSIONS)],
        "warnings": [f"Pictures left out because they {reasons[why]}: {count:,}." for why, count in left_out.items()],
    }
