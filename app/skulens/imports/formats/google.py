"""The bulk CSV of Google's Product Search: a row for each picture, or for each region of one, and no header.

image-uri, image-id, product-set-id, product-id, product-category, product-display-name, labels, bounding-poly
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from skulens.imports.cells import Document, Row
from skulens.imports.entries import Entry, Issue, Picture, ReadError, Record, Region
from skulens.imports.formats import headings

_CATEGORY = re.compile(r"(homegoods|apparel|toys)(-v\d)?|(packagedgoods|general)-v\d", re.IGNORECASE)
_HEADER = ["imageuri", "imageid", "productsetid", "productid"]


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a bulk CSV file, or None if the document is not one."""
    for table in document.tables(_header_score):
        if table.header and _is_bulk_row(table.header.cells):
            return chain(document.notes(), _records(chain([table.header], table.rows)))
    return None


def _header_score(cells: Sequence[str]) -> int:
    """Score our rows and ordinary headers alike, so that a header which comes first makes it an ordinary table."""
    return 2 if _is_bulk_row(cells) or headings.header_score(cells) else 0


def _is_bulk_row(cells: Sequence[str]) -> bool:
    return len(cells) >= 5 and bool(cells[0].startswith("gs://") or _CATEGORY.fullmatch(cells[4]) or _is_header(cells))


def _is_header(cells: Sequence[str]) -> bool:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells[:4]] == _HEADER


def _records(rows: Iterator[Row]) -> Iterator[Record]:
    described = set[str]()  # as at Google, a product's first row gives its name and labels
    for row in (row for row in rows if not _is_header(row.cells)):
        uri, _, product_set, product, category, name, labels, *polygon = *row.cells, *[""] * (7 - len(row.cells))
        try:
            if row.error or not (uri and product):
                raise ReadError(row.error or "A row needs an image-uri in column 1 and a product-id in column 4.")
            entry = Entry(row.location, product, pictures=[Picture(uri, _parse_region(",".join(polygon)))])
            entry.assortments = [product_set] if product_set else []
            if product not in described:
                entry.name = name
                entry.labels = _parse_labels(labels) | ({"product-category": category} if category else {})
        except ReadError as error:
            yield Issue(row.location, str(error))
        else:
            described.add(product)
            yield entry


def _parse_labels(cell: str) -> dict[str, str]:
    """Parse `key=value,key=value`, joining the values of a key that has several."""
    labels: dict[str, str] = {}
    for pair in filter(str.strip, cell.split(",")):
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals:
            raise ReadError(f'Labels are written "key=value,key=value", and {pair[:40]!r} has no "=".')
        labels[key] = f"{labels[key]}, {value}" if key in labels else value
    return labels


def _parse_region(cell: str) -> Region | None:
    """Return the box around a polygon, or None for an empty cell.

    The numbers are pixels, or fractions of the picture if none is over 1.
    """
    try:
        numbers = [float(number) for number in cell.split(",") if number.strip()]
    except ValueError:
        numbers = [math.nan]
    if not numbers:
        return None
    if len(numbers) < 4 or len(numbers) % 2 or not all(0 <= number < 10**9 for number in numbers):
        raise ReadError(f"A bounding-poly is two or more points, as x1,y1,x2,y2, and this is {cell[:60]!r}.")
    xs, ys = numbers[::2], numbers[1::2]
    return Region((min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)), relative=max(numbers) <= 1)
