"""Exporting the catalogue as a workbook that `formats.table` reads back.

Every cell is text, so that leading zeros stay and nothing is run as a formula.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count, starmap
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from skulens.catalogue.dates import write_date
from skulens.catalogue.tables import DATES, AssortmentRow, Dated, MemberRow, ReferenceRow, SkuRow
from skulens.core.workbooks import write_sheets
from skulens.imports.entries import EXPORTED_MEMBERS
from skulens.imports.formats.headings import EXACT, heading_of, label_of
from skulens.imports.formats.table import is_plain_code, is_plain_text, parse_barcodes, split_cell
from skulens.imports.values import is_nothing, trim

_LABEL_COLUMNS = 200

Rows = Iterable[Sequence[str | None]]


def picture_path(number: int, code: str, media_type: str) -> str:
    """Return a picture's path in the export, in characters that any system can unpack."""
    extension = media_type.removeprefix("image/").replace("jpeg", "jpg")
    return f"pictures/{re.sub(r'[^A-Za-z0-9-]+', '_', code)[:60]}_{number}.{extension}"


def write_workbook(session: Session, path: Path, progress: Callable[[int], None]) -> None:
    """Write the SKUs, pictures and assortments to `path`. `progress` is given the count of rows read."""
    book = Workbook(write_only=True)
    exact: list[tuple[str, str]] = []
    done = count()

    def read(query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
        for row in session.execute(query.execution_options(yield_per=2_000)):
            progress(next(done))
            yield row

    def add_exact(code: str | None, **values: object) -> None:
        """Save as JSON what a plain cell would change. The code in the first cell is only for people to read."""
        exact.append((code or "", json.dumps({"sku": code or "", **values}, default=datetime.isoformat)))

    used = Counter(name for (labels,) in read(select(SkuRow.labels)) for name in labels)
    columns = [name for name, _ in used.most_common(_LABEL_COLUMNS) if label_of(trim(heading_of(name))) == name]

    sku_dates, picture_dates = _dates_in_use(session, SkuRow), _dates_in_use(session, ReferenceRow)

    def skus() -> Rows:
        fields = select(SkuRow.code, SkuRow.name, SkuRow.barcodes, SkuRow.active, SkuRow.labels, *sku_dates.values())
        for code, name, barcodes, active, labels, *dates in read(fields.order_by(SkuRow.code)):
            cell = " | ".join(barcodes)
            in_cells = is_plain_code(code) and is_plain_text(name) and not is_nothing(name)
            plain = {key: labels[key] for key in columns if labels.get(key) and is_plain_text(labels[key])}
            if not in_cells or parse_barcodes(trim(cell)) != barcodes:
                cell = ""
                for barcode in barcodes:
                    add_exact(code, barcodes=[barcode])
            for label in (label for label in labels if not in_cells or label not in plain):
                add_exact(code, labels={label: labels[label]})
            if in_cells:
                yield (
                    code,
                    name,
                    cell,
                    "yes" if active else "no",
                    *map(write_date, sku_dates, dates),
                    *map(plain.get, columns),
                )
            else:
                add_exact(code, name=name, active=active, **dict(zip(sku_dates, dates, strict=True)))

    def pictures() -> Rows:
        fields = select(SkuRow.code, ReferenceRow).join(ReferenceRow).order_by(ReferenceRow.id)
        for code, row in read(fields):
            path = picture_path(row.id, code, row.media_type)
            picture = {"path": path, "kind": row.kind, "group": row.group, "filename": row.filename}
            dates = {name: getattr(row, name) for name in picture_dates}
            if is_plain_code(code) and all(map(is_plain_text, filter(None, picture.values()))):
                yield code, *picture.values(), *starmap(write_date, dates.items())
            else:
                add_exact(code, pictures=[picture | dates])

    def assortments() -> Rows:
        members = select(AssortmentRow.name, SkuRow.code).outerjoin_from(AssortmentRow, MemberRow).outerjoin(SkuRow)
        for name, code in read(members.order_by(AssortmentRow.name, SkuRow.code)):
            if is_plain_text(name) and split_cell(name) == [name] and (code is None or is_plain_code(code)):
                yield name, code
            else:
                add_exact(code, assortments=[name])

    dated = [name.replace("_", " ") for name in sku_dates]
    write_sheets(book, "SKUs", ["sku", "name", "barcode", "active", *dated, *map(heading_of, columns)], skus())
    dated = [f"image {name.replace('_', ' ')}" for name in picture_dates]
    write_sheets(book, "Pictures", ["sku", "image", "image kind", "image group", "image name", *dated], pictures())
    write_sheets(book, EXPORTED_MEMBERS, ["assortment", "sku"], assortments())
    if exact:
        write_sheets(book, "Exact values", ["sku", EXACT], exact)
    book.save(path)


def _dates_in_use(session: Session, table: type[Dated]) -> dict[str, Any]:
    """Return a table's columns of dates by their names, or none if no row has a date."""
    columns = {name: getattr(table, name) for name in DATES}
    is_used = any(session.scalar(select(column).where(column.is_not(None)).limit(1)) for column in columns.values())
    return columns if is_used else {}
