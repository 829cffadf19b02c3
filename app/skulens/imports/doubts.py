"""Remarks on what an import takes as it is, though it may double a product or be a typing error."""

import re
from collections.abc import Iterator, Mapping, Sequence

from skulens.catalogue import barcodes
from skulens.imports.codes import SkuIndex
from skulens.imports.entries import Remark

_TWIN_CODES = "New codes that differ from another only in zeros, letter case or spaces, and became SKUs of their own"
_SHARED_BARCODES = "Barcodes that stand for more than one SKU"
_CHECK_DIGITS = "Barcodes whose check digit is wrong, which were kept as they are"


def find_doubts(staged: Mapping[str, Sequence[str]], known: SkuIndex) -> Iterator[Remark]:
    """Yield the doubts about an import's codes, each with its barcodes. `known` has those and the catalogue's."""
    for code, own in staged.items():
        if twin := known.twin_of(code):
            yield Remark(_TWIN_CODES, f"{code} and {twin}")
        for barcode in [*own, code] if barcodes.is_gtin(code) else own:
            if len(owners := known.owners(barcode)) > 1:
                yield Remark(_SHARED_BARCODES, f"{barcode} ({' and '.join(owners[:3])})")
            if re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", barcode) and not barcodes.is_gtin(barcode):
                yield Remark(_CHECK_DIGITS, f"{barcode} ({code})")
