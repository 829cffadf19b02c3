"""The SKUs that there are already, and what else a file may call them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from skulens.catalogue import barcodes
from skulens.core.text import folded
from skulens.imports.entries import Unreadable


class Codes:
    def __init__(self, skus: Iterable[tuple[str, Sequence[str]]] = ()) -> None:
        """Each code, with its barcodes."""
        self._codes = set[str]()
        self._aliases = defaultdict[str, set[str]](set)
        self._padded: dict[str, str] = {}
        for code, own in skus:
            self.add(code, own)

    def __contains__(self, code: str) -> bool:
        return code in self._codes

    def add(self, code: str, own: Sequence[str], *, any_case: bool = False) -> None:
        self._codes.add(code)
        for barcode in [*own, code] if barcodes.is_gtin(code) else own:
            self.add_barcode(code, barcode)
        if any_case:
            self._aliases[folded(code)].add(code)
        if code.startswith("0") and code.isdigit():
            self._padded[code.lstrip("0")] = code

    def add_barcode(self, code: str, barcode: str) -> None:
        self._aliases[barcodes.canonical(barcode)].add(code)

    def find(self, text: str) -> str | None:
        """By its code, or else by a barcode. Raises `Unreadable` if that is several SKUs'."""
        if text in self._codes:
            return text
        found = sorted(self._aliases.get(barcodes.canonical(text)) or self._aliases.get(folded(text)) or ())
        if len(found) > 1:
            raise Unreadable(f"{text} could be the SKU {found[0]!r} or {found[1]!r}. Give its code.")
        return found[0] if found else None

    def padded(self, code: str) -> str | None:
        """The SKU that `code` would be, if it had lost its leading zeros."""
        return None if code in self._codes else self._padded.get(code)
