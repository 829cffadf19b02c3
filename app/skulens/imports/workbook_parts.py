"""A pass over each XML part of a workbook before openpyxl reads it, for what that leaves out: limits, and links.

openpyxl holds one row at a time, however large that is, and the whole of everything that is not a row or a string.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import IO, Any
from xml.parsers import expat
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import range_boundaries

from skulens.core import limits
from skulens.imports.entries import ReadError

_RECORDS = ("row", "si")  # which openpyxl lets go of once it has read them
_LINK_FORMULA = re.compile(r'\s*HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)
_CHUNK = 2**16
_REMEDY = "Copy its filled cells to a new workbook, or save it as CSV."


class CheckedParts(ZipFile):
    """A workbook's ZIP, which raises `ReadError` on opening a part that would take too much memory."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._surveys: dict[str, _Survey] = {}

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        if name not in self._surveys:
            with super().open(name) as part:
                self._surveys[name] = _Survey(part)
        return super().open(name, *arguments, **options)

    def links(self, sheet: str) -> Mapping[int, Mapping[int, str]]:
        """Return the targets of the links on the sheet in this part, by row and column, which count from 1."""
        self.open(sheet).close()
        survey, links = self._surveys[sheet], defaultdict[int, dict[int, str]](dict)
        targets = dict(survey.formula_links)
        relationships = "{}/_rels/{}.rels".format(*posixpath.split(sheet))
        if survey.link_ids and relationships in self.namelist():
            by_id = {each.id: each.target for each in get_dependents(self, relationships)}
            targets |= {cells: by_id[id] for cells, id in survey.link_ids.items() if id in by_id}
        for cells, target in targets.items():
            column, row, *_ = range_boundaries(cells)
            if row and column:
                links[row][column] = target
        return links


class _Survey:
    """One pass over a part, which counts the elements and the bytes that openpyxl would hold at once."""

    def __init__(self, part: IO[bytes]) -> None:
        self.link_ids: dict[str, str] = {}  # by cell, of relationships
        self.formula_links: dict[str, str] = {}  # by cell, the targets
        self._held = self._released_bytes = 0
        self._before_record = 0, 0  # the elements that were held, and the position
        self._cell, self._formula = "", list[str]()
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = self._refuse_entity
        position = 0
        while chunk := part.read(_CHUNK):
            parser.Parse(chunk)
            position += len(chunk)
            if self._held > limits.WORKBOOK_ELEMENTS or position - self._released_bytes > limits.WORKBOOK_HELD_BYTES:
                raise ReadError(f"The workbook has a row, a cell or formatting that is far too large. {_REMEDY}")
        del self._parser

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._held += 1
        name = tag.rpartition(":")[2]
        if name == "c":
            self._cell = attributes.get("r", "")
        elif name in _RECORDS:
            self._before_record = self._held - 1, self._parser.CurrentByteIndex
        elif name == "f":
            self._parser.CharacterDataHandler = self._formula.append
        elif name == "hyperlink" and "ref" in attributes:
            self.link_ids[attributes["ref"]] = next((id for key, id in attributes.items() if key.endswith(":id")), "")

    def _end(self, tag: str) -> None:
        name = tag.rpartition(":")[2]
        if name in _RECORDS:
            self._held, start = self._before_record
            self._released_bytes += self._parser.CurrentByteIndex - start
        elif name == "f":
            if self._cell and (found := _LINK_FORMULA.match("".join(self._formula))):
                self.formula_links[self._cell] = found[1]
            self._parser.CharacterDataHandler = None
            self._formula.clear()

    def _refuse_entity(self, *_: object) -> None:
        raise ReadError(f"The workbook declares XML entities, as no spreadsheet does. {_REMEDY}")
