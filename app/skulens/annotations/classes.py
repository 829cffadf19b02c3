"""What a class's name says of its boxes: a SKU, a product with no SKU, or something that is no product."""

import re
import unicodedata
from functools import lru_cache

# A box of one of these classes teaches a detector, but it would teach an encoder that all products are one.
_GENERIC = {"", "object", "product", "item", "sku", "facing", "goods", "foreground"}
_UNNAMED = {"unknown", "unknown product", "other", "other product", "unlabelled", "unlabeled"}
_NO_PRODUCT = {"price", "price tag", "pricetag", "price label", "gap", "empty", "empty space", "empty shelf"}


@lru_cache(maxsize=2**16)
def sku_of(name: str) -> str | None:
    """Return the SKU that a class stands for, or None for one such as `product` or `unknown`."""
    return None if _forms(name) & (_GENERIC | _UNNAMED) else unicodedata.normalize("NFC", name.strip())


@lru_cache(maxsize=2**16)
def is_product(name: str) -> bool:
    """Return False for a class such as `price tag` or `gap`, whose boxes a detector must not learn."""
    return not _forms(name) & _NO_PRODUCT


def _forms(name: str) -> set[str]:
    """Return a name in lower case and with plain spaces, with and without a plural's s."""
    words = re.sub(r"[\s_-]+", " ", name.casefold()).strip()
    return {words, words.removesuffix("s") or words}
