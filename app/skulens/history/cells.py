"""A row as cells, which are the unit of an undo: a field, one label or one barcode."""

from collections.abc import Mapping
from typing import Any

from skulens.catalogue import barcodes
from skulens.catalogue.changes import Values

Cell = tuple[str, str]  # a field, and the label's name or the barcode if it holds several

COLLECTIONS = ("labels", "barcodes")

_NOUNS = {"sku_id": "SKU", "active_from": "start date", "active_until": "end date", "active": "active flag"}


def cells_of(values: Values) -> dict[Cell, object]:
    """Return each cell's value."""
    cells: dict[Cell, object] = {(field, ""): value for field, value in values.items() if field not in COLLECTIONS}
    cells |= {("labels", name): value for name, value in values.get("labels", {}).items()}
    return cells | {("barcodes", barcode): barcode for barcode in values.get("barcodes", ())}


def differing_cells(first: Values, second: Values) -> set[Cell]:
    """Return the cells in which two states of a row differ."""
    if first == second:
        return set()
    old, new = cells_of(first), cells_of(second)
    return {cell for cell in old.keys() | new.keys() if old.get(cell) != new.get(cell)}


def with_cells(values: Values, cells: Mapping[Cell, Any]) -> Values:
    """Return a row with some cells set. None removes a label or a barcode."""
    result = dict(values)
    for (field, name), value in sorted(cells.items()):
        if field == "labels":
            result[field] = {key: text for key, text in (result[field] | {name: value}).items() if text is not None}
        elif field == "barcodes":
            others = [each for each in result[field] if each != name]
            result[field] = barcodes.distinct([*others, value]) if value else others
        else:
            result[field] = value
    return result


def noun_of(cell: Cell) -> str:
    """Return what a message calls a cell."""
    field, name = cell
    return f"label {name}" if field == "labels" else _NOUNS.get(field, field)
