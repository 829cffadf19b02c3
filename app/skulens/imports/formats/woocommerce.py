"""WooCommerce's export of products: an ordinary table, in which a variable product is a row beside its variations."""

from collections.abc import Iterator

from skulens.imports.cells import Document, Row, Table
from skulens.imports.entries import ListedPicture, Note, Record, Remark
from skulens.imports.formats import table
from skulens.imports.formats.headings import word_of

_PARENTS = ("variable", "grouped")  # types that stand for several products


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of an export, or None if the document is not one."""
    found = document.shop_table(lambda cells: {"id", "type", "sku"} <= set(map(word_of, cells)))
    return _records(*found) if found else None


def _records(products: Table, notes: list[Note]) -> Iterator[Record]:
    assert products.header
    words, parents = list(map(word_of, products.header.cells)), list[dict[str, str]]()

    def single_products() -> Iterator[Row]:
        for row in products.rows:
            cells = dict(zip(words, row.cells, strict=False))
            if cells.get("type", "").lower().startswith(_PARENTS):
                parents.append(cells)
            else:
                yield row

    yield from notes
    yield from table.records(products._replace(rows=single_products()), {})
    for cells in parents:
        yield Remark("Left out, as they only stand for their variations or parts", cells.get("name", ""))
        yield from map(ListedPicture, table.split_pictures(cells.get("images", "")))
