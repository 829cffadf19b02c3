"""A planogram as a table, with a row for each block: reading one as people save it, and writing one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from skulens.core import limits
from skulens.core.spreadsheets import unguarded
from skulens.core.text import folded
from skulens.imports.cells import Document, Row, Table
from skulens.imports.entries import ReadError
from skulens.imports.formats.headings import role_of
from skulens.planograms.plans import Stack
from skulens.planograms.schemas import Planogram

HEADER = ("shelf", "position", "sku", "name", "facings", "stacked", "layer")

_ANY_PRODUCT = "(any product)"  # as the name of a row with no SKU
_HEADINGS = {  # without spaces and signs
    "shelf": r"(shelf|row|level|fixture)(no|nr|number|id|index)?",
    "position": r"(pos|position|slot|sequence|seq|order|location)(no|nr|number|id|index)?",
    "facings": r"(noof|numberof|horizontal|h)?(facings?|faces)(wide|count)?|wide",
    "stacked": r"stack(ed|s|ing|height|count)?|(vertical|v)facings?|(facings?|units)?high",
    "layer": r"layer",
}
_NUMBER = re.compile(r"[^\W\d]*[\s#.]*([0-9]{1,9}(?:[.,][0-9]{1,9})?)\.?")  # such as 3, 3.0 or "Shelf 3"
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum)\b.*", re.IGNORECASE)


class _Line(NamedTuple):
    shelf: float
    position: float
    layer: int
    sku: str | None
    facings: int
    stacked: int
    row: Row


def read_table(document: Document, find_code: Callable[[str], str | None], notes: list[str]) -> list[list[Stack]]:
    """Return the stacks of each shelf, by rising shelf number and position, and add to `notes` what was assumed.

    `find_code` gives the SKU that a cell means. Raises `ReadError`, which names the row, for anything unusable.
    """
    tables = [table for table in document.tables(_header_score) if table.header]
    if not tables:
        raise ReadError("No row has the headings shelf and sku. Add a header, such as: shelf, position, sku, facings.")
    if len(tables) > 1:
        sheets = " and ".join(repr(table.location.sheet) for table in tables[:2])
        raise ReadError(f"The sheets {sheets} each hold a planogram. Save each in a file of its own.")
    lines = sorted(_lines(tables[0], find_code, notes), key=lambda line: line[:3])
    if (count := sum(line.facings * line.stacked for line in lines)) > limits.PLANOGRAM_FACINGS:
        raise ReadError(f"It has {count:,} facings, and the limit is {limits.PLANOGRAM_FACINGS:,}. Split it into bays.")
    shelves = {shelf: list(own) for shelf, own in groupby(lines, lambda line: line.shelf)}
    if list(shelves) != list(range(1, len(shelves) + 1)):
        notes.append(f"The shelves {', '.join(f'{each:g}' for each in shelves)} are now numbered 1 to {len(shelves)}.")
    return [
        [stack for _, layers in groupby(own, lambda line: line.position) for stack in _stacks(list(layers))]
        for own in shelves.values()
    ]


def table_of(planogram: Planogram) -> Iterator[Sequence[object]]:
    """Yield the rows under `HEADER` that `read_table` reads back as this planogram."""
    names: dict[str | None, str] = {code: product.name for code, product in planogram.products.items()}
    names[None] = _ANY_PRODUCT
    for shelf, row in enumerate(planogram.rows, 1):
        for position, block in enumerate(row, 1):
            for layer, (sku, equal) in enumerate(groupby(block.stack), 1):
                yield shelf, position, sku, names.get(sku), block.facings, len(list(equal)), layer


def _role(heading: str) -> tuple[str, int] | None:
    """Return a heading's role and its rank among that role's headings, as the catalogue's tables have them."""
    word = re.sub(r"[\W_]|\(.*\)", "", folded(heading[:100]))
    role = next(((role, 0) for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, word)), role_of(heading))
    return role if role and role[0] in (*_HEADINGS, "sku", "barcodes", "name") else None


def _header_score(cells: Sequence[str]) -> int:
    roles = {role for role, _ in filter(None, map(_role, cells))}
    return len(roles) if "shelf" in roles and roles & {"sku", "barcodes"} else 0


def _columns(header: Row, notes: list[str]) -> dict[str, int]:
    """Return the column of each role."""
    ranked = defaultdict[str, list[tuple[int, int]]](list)
    for column, heading in enumerate(header.cells):
        if role := _role(heading):
            ranked[role[0]].append((role[1], column))
    columns = {}
    for name, own in ranked.items():
        (rank, columns[name]), *others = sorted(own)
        if others and others[0][0] == rank and name not in ("name", "barcodes"):
            both = f"{header.cells[columns[name]]!r} and {header.cells[others[0][1]]!r}"
            raise ReadError(f"{header.location}: the columns {both} could each be the {name}. Rename one.")
    unread = [repr(cell[:40]) for column, cell in enumerate(header.cells) if cell and column not in columns.values()]
    if unread and "facings" not in columns:
        raise ReadError(
            f"{header.location}: no column is headed facings. If {unread[0]} or another is that, rename it."
        )
    if unread:
        notes.append(f"These columns were not read: {', '.join(unread[:20])}.")
    return columns


def _lines(table: Table, find_code: Callable[[str], str | None], notes: list[str]) -> Iterator[_Line]:
    assert table.header
    header, columns, shelf, respelt = table.header.cells, _columns(table.header, notes), None, dict[str, str]()
    for count, row in enumerate(islice(table.rows, limits.PLANOGRAM_TABLE_ROWS + 1)):
        cells = defaultdict(str, {role: row.cells[i] for role, i in columns.items() if i < len(row.cells)})
        is_total = not (cells["sku"] and cells["position"]) and _TOTAL.fullmatch(next(filter(None, row.cells), ""))
        if is_total or list(map(folded, row.cells)) == list(map(folded, header)):
            continue
        try:
            if count == limits.PLANOGRAM_TABLE_ROWS:
                raise ReadError(f"The table has over {limits.PLANOGRAM_TABLE_ROWS:,} rows, the limit.")
            if row.error or (len(row.cells) > len(header) and table.location.sheet is None):
                raise ReadError(row.error or f"It has {len(row.cells)} cells under {len(header)} headings.")
            if cells["shelf"] or shelf is None:  # it is often given once, in a merged cell
                shelf = _number(cells["shelf"], "shelf")
            if cells["shelf"] and sum(map(bool, row.cells)) == 1:
                continue
            position = _number(cells["position"], "position") if "position" in columns else count
            facings = _count(cells["facings"], "facings", least=0) if "facings" in columns else 1
            layer, stacked = (_count(cells[role] or "1", role, least=1) for role in ("layer", "stacked"))
            if facings:
                yield _Line(shelf, position, layer, _sku(cells, find_code, respelt), facings, stacked, row)
            else:
                notes.append(f"{row.location} has no facings, and was left out.")
        except ReadError as error:
            raise ReadError(f"{row.location}: {error}") from None
    if respelt:
        pairs = ", ".join(f"{text} as {code}" for text, code in list(respelt.items())[:10])
        notes.append(f"{len(respelt):,} of the codes were read as the catalogue spells them: {pairs}.")


def _sku(cells: dict[str, str], find_code: Callable[[str], str | None], respelt: dict[str, str]) -> str | None:
    """Return the code of a row's product, or None for any product. One that the catalogue lacks stays as it is."""
    given = [unguarded(cells[role]) for role in ("sku", "barcodes") if cells[role]]
    if not given and cells["name"] != _ANY_PRODUCT:
        raise ReadError("The row has no SKU or barcode.")
    code = next(filter(None, map(find_code, given)), given[0] if given else None)
    if code and cells["sku"] and code != given[0]:
        respelt[given[0]] = code
    return code


def _number(cell: str, role: str) -> float:
    if found := _NUMBER.fullmatch(folded(cell)):
        return float(found[1].replace(",", "."))
    raise ReadError(f"Its {role} is {repr(cell[:40]) if cell else 'empty'}, and must be a number.")


def _count(cell: str, role: str, *, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}([.,]0{1,2})?", folded(cell)) or _number(cell, role) < least:
        raise ReadError(
            f"Its {role} is {repr(cell[:40]) if cell else 'empty'}, and must be a whole number from {least}."
        )
    return int(_number(cell, role))


def _stacks(layers: list[_Line]) -> list[Stack]:
    """Return the stacks that the lines of one position make."""
    first = layers[0]
    for lower, upper in pairwise(layers):
        place = f"{upper.row.location}: shelf {first.shelf:g}, position {first.position:g}"
        if lower.layer == upper.layer:
            remedy = (
                "Number a shelf's positions across all its bays; for a product on top of another, add a layer column"
            )
            raise ReadError(f"{place} is also in row {lower.row.location.row}. {remedy}.")
        if lower.facings != upper.facings:
            raise ReadError(f"{place} must have as many facings in each layer.")
    return [[line.sku for line in layers for _ in range(line.stacked)]] * first.facings
