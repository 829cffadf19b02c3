"""An index that finds a known SKU by whatever a file calls it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from skulens.catalogue import barcodes
from skulens.core.text import code_key, folded
from skulens.imports.entries import ReadError


class SkuIndex:
    """An index of SKU codes and their other names, built from pairs of a code and its barcodes.

    `merged` has each code that was merged into another SKU, with that SKU's code.
    """

    def __init__(self, skus: Iterable[tuple[str, Sequence[str]]] = (), merged: Mapping[str, str] | None = None) -> None:
        self.merged = dict(merged or {})
        self._codes = set[str]()
        self._aliases = defaultdict[str, set[str]](set)
        self._padded: dict[str, str] = {}
        self._first_by_key: dict[str, str] = {}
        self._twins: dict[str, str] = {}
        for code, sku_barcodes in skus:
            self.add(code, sku_barcodes)
        self._twins.clear()  # those of the catalogue are no news

    def __contains__(self, code: str) -> bool:
        return code in self._codes or code in self.merged

    def add(self, code: str, sku_barcodes: Sequence[str], *, any_case: bool = False) -> None:
        """Add a SKU. With `any_case`, it is also found in another letter case."""
        if code not in self._codes:
            key = code_key(code)
            if self._first_by_key.setdefault(key, code) != code:
                self._twins[code] = self._first_by_key[key]
        self._codes.add(code)
        for barcode in [*sku_barcodes, code] if barcodes.is_gtin(code) else sku_barcodes:
            self.add_barcode(code, barcode)
        if any_case:
            self._aliases[folded(code)].add(code)
        if code.startswith("0") and code.isdigit():
            self._padded[code.lstrip("0")] = code

    def add_barcode(self, code: str, barcode: str) -> None:
        """Make every form of a barcode an alias of a SKU."""
        self._aliases[barcodes.canonical(barcode)].add(code)

    def find(self, text: str) -> str | None:
        """Return the code of the SKU that has `text` as its code or alias, or None.

        Raises `ReadError` if several SKUs share that alias.
        """
        if text in self._codes:
            return text
        if text in self.merged:
            return self.merged[text]
        found = sorted(self._aliases.get(barcodes.canonical(text)) or self._aliases.get(folded(text)) or ())
        if len(found) > 1:
            raise ReadError(f"{text} could be the SKU {found[0]!r} or {found[1]!r}. Give its code.")
        return found[0] if found else None

    def owners(self, barcode: str) -> list[str]:
        """Return the codes of the SKUs that have a GTIN, as a barcode or as their code."""
        return sorted(self._aliases.get(barcodes.canonical(barcode), ())) if barcodes.is_gtin(barcode) else []

    def twin_of(self, code: str) -> str | None:
        """Return an earlier code that an added one equals but for leading zeros, letter case and spaces, or None."""
        return self._twins.get(code)

    def find_padded(self, code: str) -> str | None:
        """Return the SKU that an unknown `code` would be with leading zeros, or None."""
        return None if code in self else self._padded.get(code)
