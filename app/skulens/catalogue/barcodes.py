"""Barcodes are kept as typed, and compared as GTIN-14: UPC-A and EAN-13 are the same number with fewer zeros."""

import re

from stdnum import ean

_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


def canonical(barcode: str) -> str:
    """The GTIN-14 of a GTIN, however it is spaced and however many zeros it has lost; any other text as it is."""
    digits = re.sub(r"[ -]", "", barcode)
    if re.fullmatch(r"[0-9]{8,14}", digits) and ean.is_valid(digits.zfill(14)):
        return digits.zfill(14)
    return barcode


def not_ruined(barcode: str) -> str:
    if _SCIENTIFIC.fullmatch(barcode):
        raise ValueError(
            f"{barcode} is a barcode that a spreadsheet has rounded, and its digits are lost. "
            "Format the column as text, and enter it again"
        )
    return barcode


def distinct(barcodes: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for barcode in barcodes:
        first.setdefault(canonical(barcode), barcode)
    return list(first.values())
