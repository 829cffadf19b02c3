"""All that an import would do, checked and merged, before anything is written."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from skulens.catalogue import barcodes
from skulens.catalogue.schemas import Barcode, Kind
from skulens.core import limits
from skulens.core.problems import TooLarge
from skulens.core.text import Code, Name, Paragraphs, ShortLine
from skulens.imports.codes import Codes
from skulens.imports.contents import Contents, is_url, may_be_picture
from skulens.imports.entries import Entry, Fault, Note, Picture, Place, Unreadable, Unused
from skulens.imports.formats import documents_in, read_documents
from skulens.imports.layout import Layout, by_layout

_CODE, _NAME, _BARCODE, _LINE, _TEXT = (TypeAdapter[str](kind) for kind in (Code, Name, Barcode, ShortLine, Paragraphs))


@dataclass(slots=True)
class Draft:
    """All that the import says of one SKU."""

    place: Place  # the first that does
    name: str = ""
    barcodes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    active: bool | None = None
    listed: bool = False  # a SKU that only a picture's path names is made with its first usable picture


class Wanted(NamedTuple):
    """A reference to be."""

    place: Place
    sku: str
    picture: Picture


class Plan:
    def __init__(self, contents: Contents, known: Codes) -> None:
        self._contents = contents
        self._known = known
        self.skus: dict[str, Draft] = {}
        self.assortments: dict[str, tuple[Place, list[str]]] = {}
        self.pictures = defaultdict[str, list[Wanted]](list)  # by their file, so that a photo is decoded once
        self.faults: list[Fault] = []
        self.notes: list[str] = []
        self._claimed = set[str]()

    def read(self, *, layout: Layout, encoding: str | None, progress: Callable[[int], None]) -> None:
        entries: list[Entry] = []
        for done, finding in enumerate(read_documents(self._contents, encoding)):
            progress(done)
            if done >= limits.IMPORT_ROWS:
                raise TooLarge("import_too_large", f"An import takes at most {limits.IMPORT_ROWS:,} rows. Split it.")
            match finding:
                case Entry():
                    entries.append(finding)
                case Fault():
                    self.faults.append(finding)
                case Note():
                    self.notes.append(finding)
                case Unused():
                    self._claim(finding, "")
        written = {entry.sku for entry in entries}
        for entry in sorted(entries, key=lambda entry: not entry.sku):  # a barcode may be another table's
            self._add(entry, written)
        for code in self.skus:
            self._known.add(code, (), any_case=True)

        rest = set(self._contents.paths).difference(self._claimed, documents_in(self._contents))
        if others := sorted(path for path in rest if not may_be_picture(path)):
            self.notes.append(f"Passed over, as neither a picture nor a table: {len(others):,}, such as {others[0]}.")
        loose = [path for path in self._contents.paths if path in rest and may_be_picture(path)]
        for found in by_layout(loose, self._known, layout, listed=bool(entries or self.faults)):
            if isinstance(found, Fault):
                self.faults.append(found)
            else:
                self._add(found, None)

    def _add(self, entry: Entry, written: set[str] | None) -> None:
        """`written` are the codes in the tables, for an entry that is from one."""
        try:
            assortments = [_checked(_CODE, name, "An assortment's name") for name in entry.assortments]
            codes = [self._code_of(entry, written)] if entry.sku or entry.barcodes else []
            for code in codes:
                self._merge(code, entry).listed |= written is not None
                self._want(code, entry)
            for name in assortments:
                self.assortments.setdefault(name, (entry.place, []))[1].extend(codes)
        except Unreadable as error:
            self.faults.append(Fault(entry.place, str(error)))
            for picture in entry.pictures:
                self._claim(picture.path, entry.place.file)

    def _code_of(self, entry: Entry, written: set[str] | None) -> str:
        if barcodes.is_ruined(code := entry.sku or entry.barcodes[0]) and not entry.exact:
            raise Unreadable(f"{barcodes.ruin_of(code, 'code')}.")
        code = _checked(_CODE, code, "The SKU")
        if not entry.sku or (barcodes.is_gtin(code) and code not in self.skus and self._known.padded(code)):
            code = self._known.find(code) or code
        elif written and (padded := self._known.padded(code)) and padded not in written:
            remedy = "Format the column as text; or, if it is another SKU, create that first."
            raise Unreadable(
                f"The SKU {code} looks like {padded} without its zeros, which a spreadsheet drops. {remedy}"
            )
        if entry.may_be_heading and code not in self._known and code not in self.skus:
            raise Unreadable(
                f"{code!r} was taken for a heading or a total, as it has no name. If it is a SKU, name it."
            )
        return code

    def _merge(self, code: str, entry: Entry) -> Draft:
        """A bad barcode or label is left out, and the rest of its row goes in."""
        name = entry.name and _checked(_NAME, entry.name, "The name")
        draft = self.skus.setdefault(code, Draft(entry.place))
        if name and draft.name and name != draft.name:
            raise Unreadable(f"{code} is {name!r} here, and {draft.name!r} in {draft.place}. This row was left out.")
        draft.name, draft.active = draft.name or name, entry.active if draft.active is None else draft.active
        for barcode in entry.barcodes:
            with self._reporting(entry.place):
                if (
                    barcode := _checked(_BARCODE, barcode, "" if barcodes.is_ruined(barcode) else "A barcode")
                ) not in draft.barcodes[: limits.BARCODES + 1]:
                    draft.barcodes.append(barcode)
                    self._known.add_barcode(code, barcode)
        for label, value in entry.labels.items():
            with self._reporting(entry.place):
                label, value = _checked(_LINE, label, "A label's name"), _checked(_TEXT, value, f"The {label[:40]}")
                if (first := draft.labels.setdefault(label, value)) != value:
                    raise Unreadable(f"An earlier row gives {code} the {label} {first[:60]!r}, which stands.")
        return draft

    def _want(self, code: str, entry: Entry) -> None:
        for picture in entry.pictures:
            with self._reporting(entry.place, picture.path[:300]):
                path = self._contents.find(picture.path, beside=entry.place.file if entry.place.row else "")
                self._claimed.add(path)
                if picture.kind and picture.kind not in list(Kind):
                    raise Unreadable(f"An image's kind is {' or '.join(Kind)}, and this is {picture.kind[:40]!r}.")
                group = picture.group and _checked(_NAME, picture.group, "The image's group")
                source = picture.path.partition("?")[0] if is_url(picture.path) else path
                named = replace(picture, group=group, filename=picture.filename or posixpath.basename(source))
                self.pictures[path].append(Wanted(entry.place, code, named))

    def _claim(self, written: str, beside: str) -> None:
        with suppress(Unreadable):
            self._claimed.add(self._contents.find(written, beside=beside))

    @contextmanager
    def _reporting(self, place: Place, picture: str | None = None) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self.faults.append(Fault(place, str(error), picture))


def _checked(kind: TypeAdapter[str], value: str, what: str) -> str:
    try:
        return kind.validate_python(value)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("String ")
        raise Unreadable(f"{what} {cause}.".strip()) from None
