"""Barcodes, which are kept as typed and compared as GTIN-14.

UPC-A and EAN-13 are that number with fewer leading zeros, and UPC-E is a UPC-A without some of its inner zeros.
"""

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
    if not re.fullmatch(r"[0-9]{8,14}", digits):
        return None
    readings = [digits.zfill(14)]
    # Eight digits may be valid as an EAN-8 too. One that starts with 0 is for use inside a company, and is the rarer.
    if readings[0].startswith(("0000000", "0000001")):
        readings.insert(int(digits[-8]), _expand_upc_e(digits[-8:]))
    return next(filter(ean.is_valid, readings), None)


def _expand_upc_e(digits: str) -> str:
    """Return the GTIN-14 that eight digits would be as a UPC-E. The seventh says where the zeros were."""
    system, body, place, check = digits[0], digits[1:6], digits[6], digits[7]
    if place in "012":
        middle = f"{body[:2]}{place}0000{body[2:]}"
    elif place in "34":
        middle = f"{body[: int(place)]}00000{body[int(place) :]}"
    else:
        middle = f"{body}0000{place}"
    return f"00{system}{middle}{check}"
