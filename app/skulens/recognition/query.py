"""What the stages of the pipeline are given: the crops to work on, and the context of their lookup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from skulens.matching.confidence import Evidence
from skulens.matching.matcher import Matcher, Verdict
from skulens.matching.references import Floats, Ids
from skulens.matching.shortlist import RIVALS, Shortlist
from skulens.vision import Encoder
from skulens.vision.crops import Crop


@dataclass(eq=False)
class Query:
    """One crop on its way through the pipeline. Each stage fills in a field, or refines one."""

    crop: Crop | None = None  # None where only the embedding is at hand, as in calibration and review
    embedding: Floats = field(init=False)
    shortlist: Shortlist = field(init=False)
    evidence: Evidence = field(init=False)
    verdict: Verdict = field(init=False)

    @classmethod
    def from_embedding(cls, embedding: Floats) -> "Query":
        query = cls()
        query.embedding = embedding
        return query


@dataclass(frozen=True, kw_only=True)
class Context:
    """The catalogue and the models that queries are run against, and what the caller asks for."""

    search: Callable[[Floats, int, Ids | None], Sequence[Shortlist]]  # as `Index.search`
    matcher: Matcher
    encoder: Encoder | None = None  # needed only by queries that have a crop
    precision: float = 0.95
    k: int = RIVALS  # how many candidates are wanted
    assortment: Ids | None = None
