"""A product feed for Google Merchant Center, as a table or as XML. Its `id` is the SKU."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from xml.etree.ElementTree import ParseError

from defusedxml.ElementTree import iterparse

from skulens.imports.cells import Document, Table
from skulens.imports.entries import Entry, Location, Note, Picture, ReadError, Record
from skulens.imports.formats import table
from skulens.imports.formats.headings import word_of
from skulens.imports.values import trim

_NAMESPACE = b"//base.google.com/ns/1.0"
_ROLES = {"id": "sku", "title": "name", "gtin": "barcode", "imagelink": "image", "additionalimagelink": "image"}
_XML_LABELS = ("brand", "product_type", "size", "color")


def read(document: Document) -> Iterator[Record] | None:
    """Return the records of a feed, or None if the document is not one."""
    if is_xml_feed(document.content):
        return _xml_records(document)
    found = document.shop_table(_is_header)
    return _records(*found) if found else None


def is_xml_feed(content: bytes) -> bool:
    """Return whether a file is RSS or Atom with Google's attributes."""
    return content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and _NAMESPACE in content[:4_096]


def _word(heading: str) -> str:
    return word_of(re.sub(r"^g:", "", heading))


def _is_header(cells: Sequence[str]) -> bool:
    words = set(map(_word, cells))
    return {"id", "title", "imagelink"} <= words and "sku" not in words


def _records(feed: Table, notes: list[Note]) -> Iterator[Record]:
    assert feed.header
    assigned = {word_of(cell): _ROLES[_word(cell)] for cell in feed.header.cells if _word(cell) in _ROLES}
    return chain(notes, table.records(feed, assigned))


def _xml_records(document: Document) -> Iterator[Entry]:
    """Yield an entry for each item. Its row is its position in the feed, counted from 1."""
    number = 0
    try:
        for _, element in iterparse(io.BytesIO(document.content.lstrip())):
            if element.tag.rpartition("}")[2] in ("item", "entry"):
                number += 1
                fields = [(child.tag.rpartition("}")[2], trim(child.text or "")) for child in element]
                element.clear()
                yield _entry(Location(document.name, None, number), [each for each in fields if each[1]])
    except (ParseError, ValueError, LookupError) as error:
        raise ReadError(f"It is not valid XML after item {number:,}: {error}.") from None


def _entry(location: Location, fields: list[tuple[str, str]]) -> Entry:
    values = dict(fields)
    entry = Entry(location, values.get("id", ""), " ".join(values.get("title", "").split()))
    entry.barcodes = [barcode for name, text in fields if name == "gtin" for barcode in table.parse_barcodes(text)]
    entry.pictures = [Picture(text) for name, text in fields if _ROLES.get(word_of(name)) == "image"]
    entry.labels = {name: values[name] for name in _XML_LABELS if name in values}
    return entry
