"""Why an answer is not a match, as the API says it."""

from collections.abc import Sequence

from skulens.lookup.schemas import Doubt, Match
from skulens.matching.matcher import Reason

# Each detail, and how many of the first matches it names.
_DETAILS = {
    Reason.NO_CANDIDATES: ("No product that it could be has a picture.", 0),
    Reason.OTHER_BARCODE: ("Its barcode is not that of {0}, which it looks most like.", 1),
    Reason.OUTSIDE_ASSORTMENT: ("It looks most like a product that is not in the assortment.", 0),
    Reason.SMALL: ("The product is small in the picture. Move closer.", 0),
    Reason.BLURRED: ("The picture is blurred. Hold still, and let the camera focus.", 0),
    Reason.LOOKALIKES: ("It could be {0} or {1}.", 2),
    Reason.UNLIKE: ("It is not enough like any of your products.", 0),
    Reason.FEW_PICTURES: ("It looks most like {0}, which has too few pictures from a store to be sure.", 1),
    Reason.NOT_CLOSE: ("It looks most like {0}, but may be another flavour or size that is not registered.", 1),
}


def show_reason(reason: str | None, matches: Sequence[Match]) -> Doubt | None:
    """Return a reason in words, given the answer's matches, best first."""
    if reason is None:
        return None
    detail, count = _DETAILS[Reason(reason)]
    names = [each.sku if each.name == each.sku else f"{each.name} ({each.sku})" for each in matches[:count]]
    return Doubt(code=Reason(reason), detail=detail.format(*names), skus=[each.sku for each in matches[:count]])
