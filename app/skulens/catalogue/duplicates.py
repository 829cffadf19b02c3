"""Finding pairs of SKUs that seem to be one product, and so may be worth merging."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.schemas import SkuSummary
from skulens.catalogue.skus import summaries_of
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core.text import code_key

Reason = Literal["same_barcode", "same_picture", "similar_code"]

MAX_LISTED = 200
_MAX_SHARING = 4  # a barcode or a picture that more SKUs have is a placeholder


class SuggestedMerge(BaseModel):
    """Two SKUs that seem to be one product. `into` is the better described."""

    source: SkuSummary = Field(serialization_alias="from")
    into: SkuSummary
    reasons: list[Reason]


def suggest_merges(session: Session) -> tuple[list[SuggestedMerge], int]:
    """Return the first suggestions, those with most reasons before the others, and how many there are in all."""
    reasons = defaultdict[tuple[str, str], dict[Reason, None]](dict)
    for reason, codes in (*_by_text(session), *_by_picture(session)):
        first, *others = sorted(codes)
        for other in others if len(codes) <= _MAX_SHARING else ():
            reasons[first, other][reason] = None
    pairs = sorted(reasons, key=lambda pair: (-len(reasons[pair]), pair))[:MAX_LISTED]
    skus = {each.sku: each for each in summaries_of(session, {code for pair in pairs for code in pair})}
    ordered = {pair: sorted(map(skus.__getitem__, pair), key=_description) for pair in pairs}
    listed = [SuggestedMerge(source=a, into=b, reasons=sorted(reasons[pair])) for pair, (a, b) in ordered.items()]
    return listed, len(reasons)


def _by_text(session: Session) -> Iterator[tuple[Reason, set[str]]]:
    """Yield the groups of SKUs that share a barcode, and those whose codes differ only in zeros, case or spaces."""
    first, groups = dict[tuple[Reason, str], str](), defaultdict[tuple[Reason, str], set[str]](set)
    query = select(SkuRow.code, SkuRow.barcodes).execution_options(yield_per=10_000)
    for code, own in session.connection().execute(query):
        keys: list[tuple[Reason, str]] = [("similar_code", code_key(code))]
        keys += [("same_barcode", _quick_form(barcode)) for barcode in own]
        if len(code) >= 8 and barcodes.is_gtin(code):
            keys.append(("same_barcode", _quick_form(code)))
        for key in keys:
            if first.setdefault(key, code) != code:
                groups[key].update((first[key], code))
    return ((reason, codes) for (reason, _), codes in groups.items())


def _quick_form(barcode: str) -> str:
    """Return what all forms of a barcode share. For the usual long number, no check digit need be computed."""
    is_long_number = barcode.isdigit() and len(barcode.lstrip("0")) > 8
    return (barcode if is_long_number else barcodes.canonical(barcode)).lstrip("0")


def _by_picture(session: Session) -> Iterable[tuple[Reason, set[str]]]:
    shared = select(ReferenceRow.sha256).group_by(ReferenceRow.sha256).having(func.count().between(2, _MAX_SHARING))
    owners = select(ReferenceRow.sha256, SkuRow.code).join(SkuRow).where(ReferenceRow.sha256.in_(shared))
    groups = defaultdict[str, set[str]](set)
    for sha256, code in session.execute(owners):
        groups[sha256].add(code)
    return [("same_picture", codes) for codes in groups.values()]


def _description(sku: SkuSummary) -> tuple[bool, bool, int, int, float]:
    """Return a key that is higher for the SKU to keep."""
    known = len(sku.barcodes) + len(sku.labels)
    return sku.active_now, sku.name != sku.sku, known, sku.reference_count, -sku.created_at.timestamp()
