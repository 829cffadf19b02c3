"""Staging an import: everything in it is read, validated and combined before anything is written."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from skulens.catalogue import barcodes
from skulens.catalogue.schemas import Barcode, Kind
from skulens.catalogue.tables import DATES
from skulens.core import limits
from skulens.core.problems import Invalid, TooLarge
from skulens.core.text import Code, Name, Paragraphs, ShortLine, name_key, printable
from skulens.imports.codes import SkuIndex
from skulens.imports.contents import Contents, is_url, may_be_picture
from skulens.imports.doubts import find_doubts
from skulens.imports.entries import (
    EXPORTED_MEMBERS,
    Entry,
    Header,
    Issue,
    ListedPicture,
    Location,
    Note,
    Picture,
    ReadError,
    Remark,
)
from skulens.imports.formats import find_documents, read_documents
from skulens.imports.formats.headings import parse_columns, word_of
from skulens.imports.layout import Layout, LayoutReader

_CASES_NAMED = 10  # in a note
_MERGED = "Codes that have been merged into another SKU, and were read as that"
_CODE, _NAME, _BARCODE, _LINE, _TEXT = (TypeAdapter[str](kind) for kind in (Code, Name, Barcode, ShortLine, Paragraphs))


@dataclass(slots=True)
class StagedSku:
    """The validated values of one SKU, combined from all of its rows."""

    location: Location  # where the SKU first appears
    name: str = ""
    barcodes: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    active: bool | None = None
    dates: dict[str, datetime] = field(default_factory=dict)  # those of `DATES` that are given
    listed: bool = False  # whether a table lists it; if not, it is created with its first usable picture


class StagedReference(NamedTuple):
    """A picture that will become a reference of a SKU."""

    location: Location
    sku: str
    picture: Picture

    def issue(self, error: Exception) -> Issue:
        """Return the issue that says why this picture was left out."""
        return Issue(self.location, str(error), self.picture.path[:300])


class Plan:
    """The SKUs, assortments and pictures that an import would write, with its issues and notes."""

    def __init__(self, contents: Contents, known: SkuIndex, assortments: Iterable[str] = ()) -> None:
        self._contents = contents
        self._known = known
        self.skus: dict[str, StagedSku] = {}
        self.assortments: dict[str, tuple[Location, list[str]]] = {}
        self.pictures = defaultdict[str, list[StagedReference]](list)  # by their file, so that a photo is decoded once
        self.issues: list[Issue] = []
        self.notes: list[str] = []
        self.headers: list[Header] = []
        self._remarks = defaultdict[str, dict[str, None]](dict)  # the cases of each kind, in order
        self._stored_assortments = set(assortments)
        self._spellings = {_spelling_key(name): name for name in sorted(self._stored_assortments)}
        self._claimed = set[str]()  # the files that a table names

    def read(
        self, *, layout: Layout, encoding: str | None, columns: Sequence[str] = (), progress: Callable[[int], None]
    ) -> None:
        """Stage the tables, and then the pictures that no table names. `progress` gets the number of records read.

        `columns` are assignments such as `name=Varenavn`. Raises `Invalid` if no table has one of their headings.
        """
        entries: list[Entry] = []
        for done, record in enumerate(read_documents(self._contents, encoding, parse_columns(columns))):
            progress(done)
            if done >= limits.IMPORT_ROWS:
                raise TooLarge("import_too_large", f"An import takes at most {limits.IMPORT_ROWS:,} rows. Split it.")
            match record:
                case Entry():
                    entries.append(record)
                case Issue():
                    self.issues.append(record)
                case Note():
                    self.notes.append(record)
                case Remark():
                    self._remark(record)
                case Header():
                    self.headers.append(record)
                case ListedPicture():
                    self._claim(record, "")
        self._require_headings(columns)
        table_codes = {entry.sku for entry in entries}
        # A barcode may belong to another table's SKU, and a SKU's own row counts for more than one under its old code.
        for entry in sorted(entries, key=lambda entry: (not entry.sku, entry.sku in self._known.merged)):
            self._add(entry, table_codes)
        for code in self.skus:
            self._known.add(code, (), any_case=True)

        rest = set(self._contents.paths).difference(self._claimed, find_documents(self._contents))
        if others := sorted(path for path in rest if not may_be_picture(path)):
            self.notes.append(f"Passed over, as neither a picture nor a table: {len(others):,}, such as {others[0]}.")
        loose = [path for path in self._contents.paths if path in rest and may_be_picture(path)]
        reader = LayoutReader(loose, self._known, layout, has_table=bool(entries or self.issues))
        for path in loose:
            with self._collect_errors(Location(path)):
                self._add(reader.read(path), None)
        staged = {code: sku.barcodes for code, sku in self.skus.items()}
        for remark in (*reader.remarks, *find_doubts(staged, self._known)):
            self._remark(remark)
        for kind, cases in self._remarks.items():
            more = f"; and {len(cases) - _CASES_NAMED:,} more" if len(cases) > _CASES_NAMED else ""
            self.notes.append(f"{kind}: {'; '.join(list(cases)[:_CASES_NAMED])}{more}.")

    def _remark(self, remark: Remark) -> None:
        self._remarks[remark.kind][remark.case[:300]] = None

    def _require_headings(self, columns: Sequence[str]) -> None:
        """Refuse the whole import if an assignment has no effect, as its column would be read as something else."""
        headings = dict.fromkeys(heading for header in self.headers for heading, _ in header.columns)
        for wanted in (text.partition("=")[2].strip() for text in columns):
            if word_of(wanted) not in map(word_of, headings):
                found = f" The headings are: {', '.join(list(headings)[:30])[:1_000]}." if headings else ""
                cause = f"No table with a column of SKUs or barcodes has the heading {wanted!r}."
                raise Invalid("nothing_imported", printable(f"Nothing was imported. {cause}{found}"))

    def _spelt(self, name: str, entry: Entry) -> str:
        """Return the assortment that a name means: an earlier one, if it differs only as `OSLO EAST.` does."""
        first = self._spellings.setdefault(_spelling_key(name), name)
        is_exported = entry.exact or (entry.location.sheet or "").startswith(EXPORTED_MEMBERS)
        if first == name or name in self._stored_assortments or is_exported:
            return name
        self._remark(Remark("Assortments that were taken for another spelling of one", f"{name} as {first}"))
        return first

    def _add(self, entry: Entry, table_codes: set[str] | None) -> None:
        """Stage an entry. `table_codes` holds every code in the tables, or is None if the entry is from no table."""
        try:
            assortments = [_validate(_CODE, name, "An assortment's name") for name in entry.assortments]
            codes = [self._resolve_code(entry, table_codes)] if entry.sku or entry.barcodes else []
            for code in codes:
                self._stage_sku(code, entry).listed |= table_codes is not None
                self._stage_pictures(code, entry)
            for name in assortments:
                self.assortments.setdefault(self._spelt(name, entry), (entry.location, []))[1].extend(codes)
        except ReadError as error:
            self.issues.append(Issue(entry.location, str(error)))
            for picture in entry.pictures:
                self._claim(picture.path, entry.location.file)

    def _resolve_code(self, entry: Entry, table_codes: set[str] | None) -> str:
        """Return the code of an entry's SKU, refusing one that a spreadsheet seems to have damaged."""
        code = entry.sku or entry.barcodes[0]
        if barcodes.is_rounded(code) and not entry.exact:
            raise ReadError(f"{barcodes.rounding_message(code, 'code')}.")
        code = _validate(_CODE, code, "The SKU")
        if code in self._known.merged:
            self._remark(Remark(_MERGED, f"{code} as {self._known.merged[code]}"))
            return self._known.merged[code]
        padded = self._known.find_padded(code)
        if not entry.sku or (padded and barcodes.is_gtin(code) and code not in self.skus):
            code = self._known.find(code) or code
        elif padded and table_codes and padded not in table_codes:
            cause = f"The SKU {code} looks like {padded} without its zeros, which a spreadsheet drops."
            raise ReadError(f"{cause} Format the column as text; or, if it is another SKU, create that first.")
        if entry.may_be_heading and code not in self._known and code not in self.skus:
            raise ReadError(f"{code!r} was taken for a heading or a total, as it has no name. If it is a SKU, name it.")
        return code

    def _stage_sku(self, code: str, entry: Entry) -> StagedSku:
        """Add an entry's values to its SKU. A bad barcode or label is reported, and the rest of the row goes in."""
        name = entry.name and _validate(_NAME, entry.name, "The name")
        staged = self.skus.setdefault(code, StagedSku(entry.location))
        is_old_code = entry.sku in self._known.merged
        if name and staged.name and name != staged.name and not is_old_code:
            conflict = f"{code} is {name!r} here, and {staged.name!r} in {staged.location}"
            raise ReadError(f"{conflict}. This row was left out.")
        staged.name = staged.name or name
        staged.active = entry.active if staged.active is None else staged.active
        if entry.active_from or entry.active_until:
            self._stage_dates(code, entry, staged)
        for barcode in entry.barcodes:
            with self._collect_errors(entry.location):
                barcode = _validate(_BARCODE, barcode, "" if barcodes.is_rounded(barcode) else "A barcode")
                if barcode not in staged.barcodes[: limits.BARCODES + 1]:
                    staged.barcodes.append(barcode)
                    self._known.add_barcode(code, barcode)
        for label, value in entry.labels.items():
            with self._collect_errors(entry.location):
                label, value = _validate(_LINE, label, "A label's name"), _validate(_TEXT, value, f"The {label[:40]}")
                first = staged.labels.setdefault(label, value)
                if first != value and not is_old_code:
                    raise ReadError(f"An earlier row gives {code} the {label} {first[:60]!r}, which stands.")
        return staged

    def _stage_dates(self, code: str, entry: Entry, staged: StagedSku) -> None:
        for name in DATES:
            date = getattr(entry, name)
            if date and staged.dates.setdefault(name, date) != date and entry.sku not in self._known.merged:
                detail = f"An earlier row gives {code} another {name.replace('_', ' ')}, which stands."
                self.issues.append(Issue(entry.location, detail))

    def _stage_pictures(self, code: str, entry: Entry) -> None:
        for picture in entry.pictures:
            with self._collect_errors(entry.location, picture.path[:300]):
                path = self._contents.find(picture.path, beside=entry.location.file if entry.location.row else "")
                self._claimed.add(path)
                if picture.kind and picture.kind not in list(Kind):
                    raise ReadError(f"An image's kind is {' or '.join(Kind)}, and this is {picture.kind[:40]!r}.")
                group = picture.group and _validate(_NAME, picture.group, "The image's group")
                source = picture.path.partition("?")[0] if is_url(picture.path) else path
                named = replace(picture, group=group, filename=picture.filename or posixpath.basename(source))
                self.pictures[path].append(StagedReference(entry.location, code, named))

    def _claim(self, path: str, beside: str) -> None:
        """Mark a picture as named by a table, so that its path is not read as a SKU."""
        with suppress(ReadError):
            self._claimed.add(self._contents.find(path, beside=beside))

    @contextmanager
    def _collect_errors(self, location: Location, picture: str | None = None) -> Iterator[None]:
        """Record a `ReadError` from the block as an issue, and carry on."""
        try:
            yield
        except ReadError as error:
            self.issues.append(Issue(location, str(error), picture))


def _spelling_key(name: str) -> str:
    return name_key(name.replace("_", " ")).rstrip(".,;: ")


def _validate(adapter: TypeAdapter[str], value: str, subject: str) -> str:
    """Return the validated value, or raise `ReadError` with a message that starts with `subject`."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("String ")
        raise ReadError(f"{subject} {cause}.".strip()) from None
