"""Barcodes, which are kept as typed and compared as GTIN-14. UPC-A and EAN-13 are that number with fewer zeros."""

import re
from functools import lru_cache

from stdnum import ean

_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+|\d[.,]\d+E\d\d", re.IGNORECASE)


def canonical(barcode: str) -> str:
    """Return the GTIN-14 of a GTIN, however it is spaced and whatever zeros it has lost, and other text as it is."""
    return _gtin(barcode) or barcode


def is_gtin(text: str) -> bool:
    """Return whether text is a GTIN with the right check digit."""
    return _gtin(text) is not None


def restore_zeros(barcode: str) -> str:
    """Return a barcode with the leading zeros that a spreadsheet dropped.

    No GTIN has 9 to 11 digits, so one of that length is a UPC-A that was held as a number.
    """
    return barcode.zfill(12) if re.fullmatch(r"[0-9]{9,11}", barcode) and is_gtin(barcode) else barcode


def is_rounded(text: str) -> bool:
    """Return whether a spreadsheet has rounded a long number to scientific notation, such as `7.31E+12`."""
    return bool(_SCIENTIFIC.fullmatch(text))


def rounding_message(text: str, noun: str) -> str:
    """Return the message that refuses a rounded code or barcode. `noun` says which it is."""
    remedy = "Format the column as text, and enter it again"
    return f"{text} is a {noun} that a spreadsheet has damaged by rounding it. {remedy}"


def reject_rounded(barcode: str) -> str:
    """Return a barcode, or raise `ValueError` if a spreadsheet has rounded it."""
    if is_rounded(barcode):
        raise ValueError(rounding_message(barcode, "barcode"))
    return barcode


def distinct(barcodes: list[str]) -> list[str]:
    """Return the barcodes without repeats, each in the spelling in which it first came."""
    first: dict[str, str] = {}
    for barcode in barcodes:
        first.setdefault(canonical(barcode), barcode)
    return list(first.values())


@lru_cache(4_096)  # an import asks several times of each
def _gtin(text: str) -> str | None:
    """Return the GTIN-14 that text spells, or None."""
    digits = re.sub(r"[\s-]", "", text)
    return digits.zfill(14) if re.fullmatch(r"[0-9]{8,14}", digits) and ean.is_valid(digits.zfill(14)) else None
