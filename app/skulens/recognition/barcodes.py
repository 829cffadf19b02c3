"""The stage in which a barcode on the pack settles the answer."""

from collections.abc import Sequence

import numpy as np

from skulens.matching.matcher import Reason, Status, Verdict
from skulens.recognition.query import Context, Query

# GS1 leaves these GTIN-14s to each store. They often hold a weight or a price, so they differ from pack to pack.
_IN_STORE_PREFIXES = ("002", "004", "02")


def settle_by_barcode(queries: Sequence[Query], context: Context) -> None:
    """Match each crop whose barcode one SKU has, and refuse a first SKU that lists only other barcodes.

    A barcode that several SKUs share settles nothing.
    """
    for query in queries:
        if not (query.barcode and context.barcodes and query.shortlist.candidates):
            continue
        first = query.shortlist.candidates[0].sku
        owners, first_has_barcodes = context.barcodes(query.barcode, first)
        is_contradicted = first_has_barcodes and not query.barcode.startswith(_IN_STORE_PREFIXES)
        if len(owners) == 1 and _promote(query, owners[0], context):
            others = [0.0] * (len(query.shortlist.candidates) - 1)
            query.verdict = Verdict(Status.MATCH, [1.0, *others])
        elif first not in owners and (owners or is_contradicted):
            query.verdict = Verdict(Status.UNKNOWN, [0.0] * len(query.shortlist.candidates), Reason.OTHER_BARCODE)


def _promote(query: Query, sku: int, context: Context) -> bool:
    """Make a SKU the first candidate. Return False if it is outside the assortment, or has no reference."""
    if context.assortment is not None and sku not in context.assortment:
        return False
    (found,) = context.search(query.embedding[None], 1, np.array([sku]))
    if not found.candidates:
        return False
    shortlist = query.shortlist
    owner = found.candidates[0]._replace(logit=max(found.candidates[0].logit, shortlist.candidates[0].logit))
    candidates = [owner, *(each for each in shortlist.candidates if each.sku != sku)]
    query.shortlist = shortlist._replace(candidates=candidates, names={**shortlist.names, **found.names})
    return True
