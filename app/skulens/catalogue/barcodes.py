"""Barcodes are kept as typed, and compared as GTIN-14: UPC-A and EAN-13 are the same number with fewer zeros."""

import re
from functools import lru_cache

from stdnum import ean

_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+|\d[.,]\d+E\d\d", re.IGNORECASE)


def canonical(barcode: str) -> str:
    """The GTIN-14 of a GTIN, however it is spaced and however many zeros it has lost; any other text as it is."""
    return _gtin(barcode) or barcode


def is_gtin(text: str) -> bool:
    return _gtin(text) is not None


def with_its_zeros(barcode: str) -> str:
    """No GTIN has 9 to 11 digits, so that is a UPC-A that was held as a number."""
    return barcode.zfill(12) if re.fullmatch(r"[0-9]{9,11}", barcode) and is_gtin(barcode) else barcode


def is_ruined(text: str) -> bool:
    return bool(_SCIENTIFIC.fullmatch(text))


def ruin_of(text: str, noun: str) -> str:
    remedy = "Format the column as text, and enter it again"
    return f"{text} is a {noun} that a spreadsheet has damaged by rounding it. {remedy}"


def not_ruined(barcode: str) -> str:
    if is_ruined(barcode):
        raise ValueError(ruin_of(barcode, "barcode"))
    return barcode


def distinct(barcodes: list[str]) -> list[str]:
    first: dict[str, str] = {}
    for barcode in barcodes:
        first.setdefault(canonical(barcode), barcode)
    return list(first.values())


@lru_cache(4_096)  # an import asks several times of each
def _gtin(text: str) -> str | None:
    digits = re.sub(r"[\s-]", "", text)
    return digits.zfill(14) if re.fullmatch(r"[0-9]{8,14}", digits) and ean.is_valid(digits.zfill(14)) else None
