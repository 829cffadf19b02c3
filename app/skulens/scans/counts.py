"""All that is derived from a scan's items: counts, what is missing, and warnings. It uses no database."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from skulens.matching.matcher import Status
from skulens.scans.schemas import Count, Item
from skulens.web.errors import Cause

# An uncounted SKU is unsure once the items' confidences in it add up to this. docs/scans.md has the trade-off.
PLAUSIBLE = 0.02

_NOTHING_FOUND = "nothing_found"

Sku = TypeVar("Sku", str, int)


class Tally(NamedTuple):
    """The numbers of a scan's items."""

    facings: int
    unknown: int  # with no SKU
    corrected: int


def count_facings(items: Sequence[Item]) -> list[Count]:
    """Return a count for each SKU that an item has, with most facings first."""
    by_sku = defaultdict[str, list[Item]](list)
    for item in items:
        if item.sku is not None:
            by_sku[item.sku].append(item)
    total_area, counts = _area(items), []
    for sku, own in by_sku.items():
        sure, share = sum(item.status == Status.MATCH for item in own), round(_area(own) / total_area, 4)
        counts.append(Count(sku=sku, name=own[0].name or "", facings=len(own), sure=sure, share=share))
    return sorted(counts, key=lambda count: (-count.facings, count.sku))


def find_missing(
    items: Sequence[Item], expected: Collection[str], *, unrecognisable: Collection[str], trusted: bool
) -> tuple[list[str], list[str]]:
    """Return the expected SKUs that are missing, and those that are unsure. A SKU that an item has is neither.

    The others are missing only if the scan is `trusted`, the catalogue could have recognised them, and the items that
    no person has set are unlikely to be them.
    """
    likely = likely_facings(
        (each.sku, each.confidence) for item in items if not item.corrected for each in item.matches
    )
    uncounted = set(expected) - {item.sku for item in items}
    missing = {sku for sku in uncounted - set(unrecognisable) if trusted and likely[sku] < PLAUSIBLE}
    return sorted(missing), sorted(uncounted - missing)


def likely_facings(confidences: Iterable[tuple[Sku, float]]) -> defaultdict[Sku, float]:
    """Return the facings to expect of each SKU, which is the sum of the items' confidences in it."""
    likely = defaultdict[Sku, float](float)
    for sku, confidence in confidences:
        likely[sku] += confidence
    return likely


def find_warnings(tally: Tally, flaws: Mapping[str, str], *, empty_catalogue: bool) -> list[Cause]:
    """Return the reasons not to trust a finished scan's counts, as its items are now.

    `flaws` has the detail of each flaw of its photos, by code.
    """
    warnings = {code: detail for code, detail in flaws.items() if code != _NOTHING_FOUND}
    is_unreviewed = tally.corrected < tally.facings
    if not tally.facings:
        warnings = {_NOTHING_FOUND: flaws.get(_NOTHING_FOUND, "Every item has been removed.")} | warnings
    elif empty_catalogue and is_unreviewed:
        detail = "No active product had a picture, so nothing could be recognised. Register products from their boxes."
        warnings["empty_catalogue"] = detail
    elif tally.unknown == tally.facings and is_unreviewed:
        detail = "Nothing on the photo was recognised. Register the products, or add pictures taken in a store."
        warnings["nothing_recognised"] = detail
    return [Cause(code=code, detail=detail) for code, detail in warnings.items()]


def _area(items: Sequence[Item]) -> float:
    return sum(max(width * height, 1) for *_, width, height in (item.panorama_box or item.box for item in items))
