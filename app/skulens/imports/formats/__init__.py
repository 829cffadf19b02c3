"""The formats that list SKUs, each in a module of its own.

A format's `read` returns a document's records, or None if the document is not in that format. The first of `FORMATS`
that accepts a document reads it.
"""

import posixpath
from collections.abc import Iterator

from skulens.core import limits
from skulens.imports.cells import Document
from skulens.imports.contents import Contents, may_be_picture, named_as_picture
from skulens.imports.entries import Issue, Location, Note, ReadError, Record
from skulens.imports.formats import coco, google, table

FORMATS = [coco.read, google.read, table.read]

_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MAYBE_DOCUMENTS = (".txt", ".json")  # beside other files, these may be anything


def find_documents(contents: Contents) -> list[str]:
    """Return the paths of the files that may list SKUs."""
    if len(contents.paths) == 1 and not named_as_picture(contents.paths[0]):
        path = contents.paths[0]
        return [] if posixpath.dirname(path) and may_be_picture(path) else [path]
    return [path for path in contents.paths if path.lower().endswith(_DOCUMENTS + _MAYBE_DOCUMENTS)]


def read_documents(contents: Contents, encoding: str | None) -> Iterator[Record]:
    """Yield the records of every document. One that cannot be read gives an issue or a note."""
    for path in find_documents(contents):
        try:
            document = Document(path, contents.read(path, limits.TABLE_BYTES), encoding)
            records = next(filter(None, (read(document) for read in FORMATS)), None)
            if records is None:
                raise ReadError(table.NO_HEADER)
        except ReadError as error:
            optional = len(contents.paths) > 1 and path.lower().endswith(_MAYBE_DOCUMENTS)
            yield Note(f"{path} was passed over. {error}") if optional else Issue(Location(path), str(error))
            continue
        try:
            yield from records
        except ReadError as error:
            yield Issue(Location(path), f"Reading stopped. {error}")
