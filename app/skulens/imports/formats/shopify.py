"""Shopify's export of products. The rows of one handle are a product's variants and its further pictures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skulens.core.text import folded
from skulens.imports.cells import Document, Row, Table
from skulens.imports.entries import Entry, Issue, ListedPicture, Location, Note, Picture, Record, Remark
from skulens.imports.formats.headings import Columns, word_of
from skulens.imports.formats.rows import sound_rows
from skulens.imports.formats.table import parse_barcodes

_LABELS, _OPTIONS = ("vendor", "type"), ("option1value", "option2value", "option3value")
_FIELDS = {word: word for word in ("handle", "title", "sku", "barcode", *_LABELS, *_OPTIONS)} | {
    "urlhandle": "handle",  # Shopify has two sets of headings
    "variantsku": "sku",
    "variantbarcode": "barcode",
    "variantbarcodes": "barcode",
    "barcodes": "barcode",
    "imagesrc": "image",
    "productimageurl": "image",
    "variantimage": "own image",
    "variantimageurl": "own image",
}
_NO_OPTION = "Default Title"
_SHARED = "Pictures that were left out, as nothing says which variant they show"


class _Line(NamedTuple):
    location: Location
    cells: defaultdict[str, str]  # by field


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of an export, or None if the document is not one."""
    found = document.shop_table(_is_header)
    return _records(*found) if found else None


def _is_header(cells: Sequence[str]) -> bool:
    words = set(map(word_of, cells))
    has_variants = words & {"variantsku", "variantbarcode", "option1value"}
    return bool("title" in words and words & {"handle", "urlhandle"} and has_variants)


def _records(table: Table, notes: list[Note]) -> Iterator[Record]:
    assert table.header
    header, products = table.header.cells, defaultdict[str, list[_Line]](list)
    fields = {i: _FIELDS[word] for i, word in enumerate(map(word_of, header)) if word in _FIELDS}
    ignored = set(range(len(header))) - fields.keys()
    pictures = [i for i, field in fields.items() if field.endswith("image")]
    yield from notes
    yield Note(f"{table.location} was read as Shopify's export, from: {', '.join(header[i] for i in fields)}.")
    for row in sound_rows(table, Columns(defaultdict(list, images=pictures), {}, ignored)):
        if isinstance(row, Row):
            cells = defaultdict(str, {fields[i]: cell for i, cell in enumerate(row.cells) if cell and i in fields})
            products[folded(cells["handle"]).rstrip(".") or str(row.location)].append(_Line(row.location, cells))
        else:
            yield row
    for lines in products.values():
        yield from _product(lines)


def _product(lines: list[_Line]) -> Iterator[Record]:
    """Yield an entry for each variant.

    A picture under two SKUs would confuse them. So the product's pictures go to a variant only if no other could be
    meant: if it is the only one, or the only one without a picture of its own.
    """
    product = {field: value for line in reversed(lines) for field, value in line.cells.items() if value}
    variants = [line for line in lines if any(line.cells[field] for field in ("title", "sku", "barcode", *_OPTIONS))]
    taken = {line.cells["own image"] for line in variants}
    shared = [line.cells["image"] for line in lines if line.cells["image"] and line.cells["image"] not in taken]
    heirs = variants if len(variants) == 1 else [line for line in variants if not line.cells["own image"]]
    for line in variants:
        cells = line.cells
        options = [cells[field] for field in _OPTIONS if cells[field] not in ("", _NO_OPTION)]
        name = " ".join(f"{product['title']} {' / '.join(options)}".split()) if "title" in product else ""
        entry = Entry(line.location, cells["sku"], name, parse_barcodes(cells["barcode"]))
        entry.labels = {label: product[label] for label in _LABELS if label in product}
        entry.pictures = [Picture(path) for path in (cells["own image"], *(shared if heirs == [line] else ())) if path]
        if not name:
            yield Remark("Variants with no name, as no row of their handle has a title", str(line.location))
        if entry.sku or entry.barcodes:
            yield entry
        else:
            yield Issue(line.location, f"{name or 'The variant'} has no SKU and no barcode.")
            yield from (ListedPicture(picture.path) for picture in entry.pictures)
    for path in shared if len(heirs) != 1 else ():
        yield Remark(_SHARED, path)
        yield ListedPicture(path)
