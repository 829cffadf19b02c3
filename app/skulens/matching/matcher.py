"""All that stands between a model's embeddings and its answers. It is fitted, stored and switched as one."""

import enum
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from skulens.matching.confidence import Calibrated, Evidence, Rule
from skulens.matching.metric import Metric
from skulens.matching.ranker import Ranker

FORMAT = 1
LEAST_SKUS = 8  # for a fit
LEAST_TRIALS = 50

_MISPLACED = 0.1  # the share of a shelf's registered products that are taken to be outside its assortment
_MOST_FAVOUR = 3  # for a SKU inside: a small assortment's strangers are still likely to resemble it


class Level(enum.StrEnum):
    """How much of a matcher a catalogue could support."""

    DEFAULTS = "defaults"
    CENTRED = "centred"  # the gap between packshots and store photos is closed, and no more
    FITTED = "fitted"


class Status(enum.StrEnum):
    MATCH = "match"
    AMBIGUOUS = "ambiguous"
    UNKNOWN = "unknown"
    ERROR = "error"


class Candidate(NamedTuple):
    sku: int
    strength: float
    reference: int  # the SKU's closest


class Found(NamedTuple):
    """What an index knows of one crop."""

    candidates: Sequence[Candidate]  # best first, and only of the assortment
    rivals: Sequence[int]  # the best SKUs of all, which `evidence` describes
    evidence: Evidence
    share: float  # of the catalogue's SKUs, that are in the assortment


class Verdict(NamedTuple):
    status: Status
    confidences: list[float]  # one for each candidate


@dataclass(frozen=True, kw_only=True)
class Matcher:
    ranker: Ranker = field(default_factory=Ranker)
    confidence: Rule | Calibrated
    alike: float  # the cosine in the metric above which two crops probably show one product

    @classmethod
    def unfitted(cls, rule: Rule) -> "Matcher":
        return cls(confidence=rule, alike=(1 + rule.floor) / 2)

    def judge(self, found: Found, precision: float) -> Verdict:
        """`found` has `RIVALS` candidates, or all that there are."""
        if not found.candidates:
            return Verdict(Status.UNKNOWN, [])
        *of_rivals, none = self.confidence.shares(found.evidence)[0].tolist()
        shares = dict(zip(found.rivals, of_rivals, strict=False))
        inside = np.array([shares.pop(candidate.sku, 0.0) for candidate in found.candidates])
        if found.share < 1:
            inside *= np.clip((1 - _MISPLACED) / found.share, 1, _MOST_FAVOUR)
            none += sum(shares.values()) * min(_MISPLACED / (1 - found.share), 1)
        confidences = (inside / (inside.sum() + none)).tolist()
        if confidences[0] >= self.confidence.threshold(precision):
            return Verdict(Status.MATCH, confidences)
        return Verdict(Status.UNKNOWN if none > inside[0] else Status.AMBIGUOUS, confidences)

    def to_bytes(self) -> bytes:
        """An `.npz` of plain arrays, each named by its path."""
        np.savez(buffer := io.BytesIO(), allow_pickle=False, format=FORMAT, **_flat(asdict(self)))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Matcher":
        with np.load(io.BytesIO(content)) as arrays:
            flat = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        if flat["format"] != FORMAT:
            raise ValueError(f"The calibration has format {flat['format']}, and this release reads {FORMAT}. Upgrade.")

        def below(path: str) -> dict[str, Any]:
            return {name.rpartition(".")[2]: it for name, it in flat.items() if name.rpartition(".")[0] == path}

        ranker = Ranker(metric=Metric(**below("ranker.metric")), **below("ranker"))
        kind = Calibrated if "confidence.curve" in flat else Rule
        return cls(ranker=ranker, confidence=kind(**below("confidence")), alike=flat["alike"])


def _flat(tree: dict[str, Any], path: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        flat |= _flat(value, f"{path}{name}.") if isinstance(value, dict) else {path + name: value}
    return flat
