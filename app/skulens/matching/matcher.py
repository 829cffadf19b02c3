"""The matcher: all that is fitted between a model's embeddings and its answers. It is stored and switched as one."""

import enum
import io
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from skulens.matching.assortments import AssortmentPrior
from skulens.matching.confidence import Calibrated, Confidence, Evidence, Heuristic, MarginRule
from skulens.matching.metric import Metric
from skulens.matching.ranker import Ranker
from skulens.matching.references import Floats
from skulens.matching.second_look.reranker import Reranker
from skulens.matching.shortlist import Shortlist

FORMAT = 2  # which adds fields to format 1. Those that a file lacks keep their defaults
MIN_SKUS = 8  # for a fit
MIN_HELD_OUT = 50  # store photos, for a fit

# The names that the stored format has for these fields. Any other field is stored under its own name.
_STORED_AS = {
    "shrinkage": "shrink",
    "domain_gap": "gap",
    "centroid_weight": "centroid",
    "few_shot_bias": "few",
    "packshot_bias": "packshots_only",
    "inverse_temperature": "sharpness",
    "unknown_cosine": "floor",
    "std": "spread",
    "top1_weights": "first",
    "unknown_weights": "none",
    "cluster_cosine": "alike",
}


class Level(enum.StrEnum):
    """How much of a matcher a catalogue could support."""

    DEFAULTS = "defaults"  # nothing is fitted
    CENTRED = "centred"  # the domain gap between packshots and store photos is closed, and no more
    FITTED = "fitted"  # the metric, the biases and the confidence are all fitted


class Status(enum.StrEnum):
    MATCH = "match"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"
    ERROR = "error"


class Reason(enum.StrEnum):
    """Why an answer is not a match. Where several hold, it is the first."""

    NO_CANDIDATES = "no_candidates"
    OTHER_BARCODE = "other_barcode"
    OUTSIDE_ASSORTMENT = "outside_assortment"
    SMALL = "small"
    BLURRED = "blurred"
    LOOKALIKES = "lookalikes"
    UNLIKE = "unlike"
    FEW_PICTURES = "few_pictures"
    NOT_CLOSE = "not_close"


class Verdict(NamedTuple):
    status: Status
    confidences: list[float]  # one for each candidate
    reason: Reason | None = None


@dataclass(frozen=True, kw_only=True)
class Matcher:
    """One model's ranker, second look and confidence."""

    ranker: Ranker = field(default_factory=Ranker)
    confidence: Confidence  # for a crop that gets no second look
    reranker: Reranker | None = None
    reranked_confidence: Calibrated | None = None  # for a crop that gets one
    assortment: AssortmentPrior = field(default_factory=AssortmentPrior)
    cluster_cosine: float  # above this cosine in the metric's space, two crops probably show one product

    @classmethod
    def unfitted(cls, heuristic: Heuristic) -> "Matcher":
        """Return the matcher that needs no fit: the nearest reference, a second look, and a rule of thumb."""
        trust, weights, intercept = heuristic.look
        scale = 1 / (trust * heuristic.inverse_temperature)  # from log odds to logits
        reranker = Reranker.with_fixed_weights(Metric(), np.multiply(weights, scale), least=-intercept * scale)
        return cls(confidence=heuristic, reranker=reranker, cluster_cosine=(1 + heuristic.unknown_cosine) / 2)

    @property
    def usual_confidence(self) -> Confidence:
        """The confidence that a lookup's crops get."""
        return self.reranked_confidence or self.confidence

    def with_curve(self, curve: Floats) -> "Matcher":
        """Return a fitted matcher whose usual confidence has another precision-coverage curve."""
        if self.reranked_confidence:
            return replace(self, reranked_confidence=replace(self.reranked_confidence, curve=curve))
        assert isinstance(self.confidence, Calibrated)
        return replace(self, confidence=replace(self.confidence, curve=curve))

    def confidence_for(self, evidence: Evidence) -> Confidence:
        """Return the confidence that was fitted to such evidence: with a second look, or with none."""
        return self.confidence if np.isnan(evidence.scores).all() else self.usual_confidence

    def judge(self, shortlist: Shortlist, probabilities: Floats, threshold: float) -> Verdict:
        """Return one crop's status, and the confidence of each candidate.

        `probabilities` has one for each rival, and ends with that of "none of them".

        The crop is a match if its first candidate reaches `threshold`. If not, it is unknown when
        "none of them" is likelier than that candidate, and otherwise ambiguous. An assortment is a prior: SKUs inside
        it count for more, and the probability of those outside counts, in part, for "none of them".
        """
        if not shortlist.candidates:
            return Verdict(Status.UNKNOWN, [])
        *of_rivals, none = probabilities.tolist()
        by_sku = {rival.sku: probability for rival, probability in zip(shortlist.rivals, of_rivals, strict=False)}
        # A candidate that is not among the rivals gets 0. The rivals that are left lie outside the assortment.
        inside = np.array([by_sku.pop(candidate.sku, 0.0) for candidate in shortlist.candidates])
        if shortlist.assortment_share < 1:
            inside_weight, outside_weight = self.assortment.weights(shortlist.assortment_share)
            inside *= inside_weight
            none += sum(by_sku.values()) * outside_weight
        confidences = (inside / (inside.sum() + none)).tolist()
        if confidences[0] >= threshold:
            return Verdict(Status.MATCH, confidences)
        return Verdict(Status.UNKNOWN if none > inside[0] else Status.AMBIGUOUS, confidences)

    def to_bytes(self) -> bytes:
        """Return an `.npz` file of plain arrays, named by their paths, such as `ranker.metric.centre`.

        `_STORED_AS` gives the stored name of a field, where it differs.
        """
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, format=FORMAT, **_flatten(asdict(self)))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Matcher":
        """Read what `to_bytes` wrote, in this release or an earlier one."""
        with np.load(io.BytesIO(content)) as arrays:
            flat = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        if flat["format"] > FORMAT:
            raise ValueError(f"The calibration has format {flat['format']}, which is newer than {FORMAT}. Upgrade.")
        field_of = {stored: name for name, stored in _STORED_AS.items()}

        def fields_at(path: str) -> dict[str, Any]:
            names = (name.removeprefix(path) for name in flat if name.startswith(path))
            return {field_of.get(name, name): flat[path + name] for name in names if "." not in name}

        kind = Calibrated if "confidence.curve" in flat else Heuristic if "confidence.floor" in flat else MarginRule
        reranker, reranked = fields_at("reranker."), fields_at("reranked_confidence.")
        return cls(
            ranker=Ranker(metric=Metric(**fields_at("ranker.metric.")), **fields_at("ranker.")),
            confidence=kind(**fields_at("confidence.")),
            reranker=Reranker(metric=Metric(**fields_at("reranker.metric.")), **reranker) if reranker else None,
            reranked_confidence=Calibrated(**reranked) if reranked else None,
            assortment=AssortmentPrior(**fields_at("assortment.")),
            cluster_cosine=flat["alike"],
        )


def _flatten(tree: dict[str, Any], path: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        key = path + _STORED_AS.get(name, name)
        if value is not None:
            flat |= _flatten(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return flat
