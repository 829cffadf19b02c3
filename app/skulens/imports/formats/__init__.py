"""The formats that list SKUs, each in a module of its own.

A format's `read` returns a document's records, or None if the document is not in that format. The first of `FORMATS`
that accepts a document reads it. A YOLO set is many files, so it is looked for in the upload as a whole.
"""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from skulens.core import limits
from skulens.imports.cells import Document
from skulens.imports.contents import Contents, may_be_picture, named_as_picture
from skulens.imports.entries import Entry, Issue, ListedPicture, Location, Note, ReadError, Record
from skulens.imports.formats import coco, google, merchant, shitu, shopify, table, woocommerce, yolo

FORMATS = [coco.read, shitu.read, merchant.read, google.read, shopify.read, woocommerce.read, table.read]

_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MAYBE_DOCUMENTS = (".txt", ".json")  # beside other files, these may be anything


def find_documents(contents: Contents) -> list[str]:
    """Return the paths of the files that may list SKUs."""
    if len(contents.paths) == 1 and not named_as_picture(contents.paths[0]):
        path = contents.paths[0]
        return [] if posixpath.dirname(path) and may_be_picture(path) else [path]
    suffixes = _DOCUMENTS + _MAYBE_DOCUMENTS
    return [path for path in contents.paths if path.lower().endswith(suffixes) or _is_feed(contents, path)]


def read_documents(contents: Contents, encoding: str | None, columns: Mapping[str, str]) -> Iterator[Record]:
    """Yield the records of every document. One that cannot be read gives an issue or a note.

    `columns` has the roles that the user has assigned, as `parse_columns` returns them.
    """
    labelled, has_boxes = yolo.read(contents), False
    for path in find_documents(contents):
        if labelled is None or not path.lower().endswith(yolo.SUFFIXES):
            for record in _read_document(contents, path, encoding, columns):
                has_boxes |= isinstance(record, Entry) and any(picture.region for picture in record.pictures)
                yield record
    if labelled and has_boxes:
        yield Note("The YOLO labels were passed over, as another file gives boxes too.")
    yield from (record for record in labelled or () if isinstance(record, ListedPicture) or not has_boxes)


def _read_document(contents: Contents, path: str, encoding: str | None, columns: Mapping[str, str]) -> Iterator[Record]:
    try:
        document = Document(path, contents.read(path, limits.TABLE_BYTES), encoding, columns=columns)
        document.read_picture = partial(contents.read_picture, beside=path)
        records = next(filter(None, (read(document) for read in FORMATS)), None)
        if records is None:
            raise ReadError(table.NO_HEADER)
    except ReadError as error:
        optional = len(contents.paths) > 1 and path.lower().endswith(_MAYBE_DOCUMENTS)
        yield Note(f"{path} was passed over. {error}") if optional else Issue(Location(path), str(error))
        return
    try:
        yield from records
    except ReadError as error:
        yield Issue(Location(path), f"Reading stopped. {error}")


def _is_feed(contents: Contents, path: str) -> bool:
    with suppress(ReadError):
        return path.lower().endswith(".xml") and merchant.is_xml_feed(contents.read(path, limits.TABLE_BYTES))
    return False
