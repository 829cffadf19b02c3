"""The bulk CSV of Google's Product Search: a row for each picture, or for each region of one, and no header.

image-uri, image-id, product-set-id, product-id, product-category, product-display-name, labels, bounding-poly
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from skulens.imports.cells import Document, Row
from skulens.imports.entries import Entry, Fault, Finding, Picture, Region, Unreadable
from skulens.imports.formats import headings

_CATEGORY = re.compile(r"(homegoods|apparel|toys)(-v\d)?|(packagedgoods|general)-v\d", re.IGNORECASE)


def read(document: Document) -> Iterator[Finding] | None:
    for table in document.tables(_fit):
        if table.first and _is_ours(table.first.cells):
            return chain(document.notes(), _findings(chain([table.first], table.rest)))
    return None


def _fit(cells: Sequence[str]) -> int:
    """A header that comes first makes it an ordinary table, whatever its rows look like."""
    return 2 * (_is_ours(cells) or headings.fit(cells) > 0)


def _is_ours(cells: Sequence[str]) -> bool:
    return len(cells) >= 5 and bool(cells[0].startswith("gs://") or _CATEGORY.fullmatch(cells[4]) or _is_header(cells))


def _is_header(cells: Sequence[str]) -> bool:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells[:4]] == [
        "imageuri",
        "imageid",
        "productsetid",
        "productid",
    ]


def _findings(rows: Iterator[Row]) -> Iterator[Finding]:
    described = set[str]()  # as at Google, a product's first row gives its name and labels
    for row in (row for row in rows if not _is_header(row.cells)):
        uri, _, product_set, product, category, name, labels, *polygon = *row.cells, *[""] * (7 - len(row.cells))
        try:
            if row.fault or not (uri and product):
                raise Unreadable(row.fault or "A row needs an image-uri in column 1 and a product-id in column 4.")
            entry = Entry(row.place, product, pictures=[Picture(uri, _region(",".join(polygon)))])
            entry.assortments = [product_set] if product_set else []
            if product not in described:
                entry.name, entry.labels = name, _labels(labels) | ({"product-category": category} if category else {})
        except Unreadable as error:
            yield Fault(row.place, str(error))
        else:
            described.add(product)
            yield entry


def _labels(cell: str) -> dict[str, str]:
    """A key may have several values."""
    labels: dict[str, str] = {}
    for pair in filter(str.strip, cell.split(",")):
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals:
            raise Unreadable(f'Labels are written "key=value,key=value", and {pair[:40]!r} has no "=".')
        labels[key] = f"{labels[key]}, {value}" if key in labels else value
    return labels


def _region(cell: str) -> Region | None:
    """The box around the polygon. Whole numbers are pixels, and fractions up to 1 are shares of the picture."""
    try:
        numbers = [float(number) for number in cell.split(",") if number.strip()]
    except ValueError:
        numbers = [math.nan]
    if not numbers:
        return None
    if len(numbers) < 4 or len(numbers) % 2 or not all(0 <= number < 10**9 for number in numbers):
        raise Unreadable(f"A bounding-poly is two or more points, as x1,y1,x2,y2, and this is {cell[:60]!r}.")
    xs, ys = numbers[::2], numbers[1::2]
    return Region((min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)), relative=max(numbers) <= 1)
