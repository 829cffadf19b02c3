"""The formats that list SKUs, one a file. Its `read` gives None for a document that is not of that format."""

import posixpath
from collections.abc import Iterator

from skulens.core import limits
from skulens.imports.cells import Document
from skulens.imports.contents import Contents, may_be_picture, named_as_picture
from skulens.imports.entries import Fault, Finding, Note, Place, Unreadable
from skulens.imports.formats import coco, google, table

FORMATS = [coco.read, google.read, table.read]

_DOCUMENTS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PERHAPS = (".txt", ".json")  # beside other files, these may be anything


def documents_in(contents: Contents) -> list[str]:
    if len(contents.paths) == 1 and not named_as_picture(path := contents.paths[0]):
        return [] if posixpath.dirname(path) and may_be_picture(path) else [path]
    return [path for path in contents.paths if path.lower().endswith(_DOCUMENTS + _PERHAPS)]


def read_documents(contents: Contents, encoding: str | None) -> Iterator[Finding]:
    for path in documents_in(contents):
        try:
            document = Document(path, contents.read(path, limits.TABLE_BYTES), encoding)
            if (findings := next(filter(None, (read(document) for read in FORMATS)), None)) is None:
                raise Unreadable(table.NO_HEADER)
        except Unreadable as error:
            optional = len(contents.paths) > 1 and path.lower().endswith(_PERHAPS)
            yield Note(f"{path} was passed over. {error}") if optional else Fault(Place(path), str(error))
            continue
        try:
            yield from findings
        except Unreadable as error:
            yield Fault(Place(path), f"Reading stopped. {error}")
