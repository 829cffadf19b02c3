"""Finding the SKU that a cell of a planogram's table means."""

import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.search import barcode_owners, search_condition
from skulens.catalogue.skus import find_sku
from skulens.catalogue.tables import SkuRow
from skulens.core.text import folded
from skulens.imports.entries import ReadError
from skulens.imports.formats.table import parse_barcodes
from skulens.imports.values import Date

_MAX_DIGITS = 20  # of a code whose leading zeros a spreadsheet may have dropped
_MAX_CANDIDATES = 200  # SKUs whose text holds the cell's


def find_code(session: Session, text: str) -> str | None:
    """Return the code of the SKU that has `text` as its code, an alias or a barcode, or None.

    Failing that, it may be a code without its zeros, or in another letter case. Raises `ReadError` if a spreadsheet
    has damaged the cell, or if several SKUs fit.
    """
    if isinstance(text, Date):
        raise ReadError(
            f"A spreadsheet has made the SKU a date, {text}. Format the column as text, and enter it again."
        )
    if sku := find_sku(session, text):
        return sku.code
    if barcodes.is_rounded(text):
        raise ReadError(f"{barcodes.rounding_message(text, 'number')}.")
    found = _by_barcode(session, text) or _by_spelling(session, text)
    if len(found) > 1:
        raise ReadError(f"{text} could be the SKU {found[0]!r} or {found[1]!r}. Give its code.")
    return found[0] if found else None


def _by_barcode(session: Session, text: str) -> list[str]:
    gtins = list(filter(barcodes.is_gtin, parse_barcodes(text)))[:1]
    return sorted(code for owners in barcode_owners(session, gtins).values() for _, code in owners)


def _by_spelling(session: Session, text: str) -> list[str]:
    spellings = {text.upper(), text.lower()}
    if number := re.fullmatch(r"([0-9]+)([.,]0+)?", text):
        spellings = {number[1].zfill(digits) for digits in range(_MAX_DIGITS + 1)}
    if found := sorted(session.scalars(select(SkuRow.code).where(SkuRow.code.in_(spellings)))):
        return found
    rows = session.scalars(select(SkuRow).where(search_condition(session, text)).limit(_MAX_CANDIDATES))
    return sorted(row.code for row in rows if folded(text) == folded(row.code) or text in row.barcodes)
