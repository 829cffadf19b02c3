"""What a search finds for one crop."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skulens.matching.references import Floats

RIVALS = 10  # how many SKUs the confidence weighs against each other, whatever `k` a client asks for
NEAREST = 10  # how many of a SKU's references a search names


class Candidate(NamedTuple):
    """A SKU that the crop may show."""

    sku: int
    logit: float
    nearest: Sequence[int]  # the ids of up to `NEAREST` of its references, the nearest first


class Profile(NamedTuple):
    """What a SKU's references look like as a whole."""

    cohesion: float  # the mean cosine between them
    centroid: Floats  # a unit vector in the metric's space
    references: int
    only_packshots: bool


class Shortlist(NamedTuple):
    """The best SKUs for one crop. Without an assortment, `candidates` and `rivals` begin alike."""

    candidates: Sequence[Candidate]  # the possible answers, best first: only SKUs of the assortment
    rivals: Sequence[Candidate]  # the `RIVALS` best of the whole catalogue, from which the confidence is computed
    profiles: Mapping[int, Profile]  # by SKU, for each rival
    assortment_share: float = 1.0  # the share of the catalogue's SKUs that are in the assortment
    names: Mapping[int, tuple[str, str]] = {}  # by SKU, each candidate's code and name, if they come from the database

    def rescored(self, logit_of: Callable[[Candidate], float]) -> "Shortlist":
        """Return the shortlist with a new logit for each SKU, and sorted again. A re-ranking stage calls this."""

        def rescore(listed: Sequence[Candidate]) -> list[Candidate]:
            return sorted((each._replace(logit=logit_of(each)) for each in listed), key=lambda each: -each.logit)

        return self._replace(candidates=rescore(self.candidates), rivals=rescore(self.rivals))
