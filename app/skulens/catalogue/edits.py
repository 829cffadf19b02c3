"""The one door through which the catalogue is written. It bumps the version, and records who changed what."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, update
from sqlalchemy.orm import Session

from skulens.catalogue.changes import FIELDS, Change, Delta, Values
from skulens.catalogue.search import searchable
from skulens.catalogue.state import Basis, StaleBasis, lock_catalogue, read_basis
from skulens.catalogue.tables import (
    DATES,
    AliasRow,
    AppearanceRow,
    AssortmentRow,
    EmbeddingRow,
    MemberRow,
    ReferenceRow,
    SkuRow,
    SkuVersionRow,
)
from skulens.core.database import Database, Table, chunks, last_id, now, set_last_id
from skulens.history.tables import ChangeRow, DeltaRow

PARENTS: tuple[type[Table], ...] = (SkuRow, AssortmentRow)
CHILDREN: tuple[type[Table], ...] = (ReferenceRow, MemberRow, AliasRow)


class Author(NamedTuple):
    """Who makes a change: the name of a key, and the job that acts for it."""

    key: str | None
    job: int | None = None


class Embedding(NamedTuple):
    """A picture's embedding as it is stored, whether the picture looks like a packshot, and its appearance."""

    model: str
    vector: bytes
    studio: bool
    appearance: bytes | None  # None for a stored picture that has none yet


@dataclass(frozen=True)
class Edit:
    """A transaction that holds the catalogue's lock, and makes its next version."""

    session: Session
    version: int
    author: Author

    def new_ids(self, table: type[Table], count: int = 1) -> Sequence[int]:
        """Reserve ids for new rows, so that a change is complete before it is applied."""
        connection, name = self.session.connection(), table.__tablename__
        last = last_id(connection, name)
        set_last_id(connection, name, last + count)
        return range(last + 1, last + count + 1)

    def apply(self, *changes: Change, embeddings: Mapping[str, Embedding] | None = None) -> Sequence[int]:
        """Write changes of which no two touch the same row, and return their ids. An empty one gets none.

        A change that deletes a SKU or an assortment must delete what belongs to it too, so that an undo restores that.
        `embeddings` has one for each new reference, by its picture's SHA-256.
        """
        changes = tuple(change for change in changes if change.deltas)
        if not changes:
            return []
        deltas = [delta for change in changes for delta in change.deltas]
        self.session.flush()
        self._write(deltas)
        self._embed(
            [each.values for each in deltas if each.table is ReferenceRow and not each.before], embeddings or {}
        )
        self._announce(deltas)
        for row in [row for row in self.session if type(row) in FIELDS]:  # so that it is read again when asked for
            self.session.expunge(row)
        return self._record(changes)

    def _write(self, deltas: Sequence[Delta]) -> None:
        """Write the rows, in an order in which no foreign key or unique constraint objects."""
        added, changed, removed = (defaultdict[type[Table], list[Values]](list) for _ in range(3))
        for table, before, after in deltas:
            if after:
                (changed if before else added)[table].append(self._with_derived(table, after))
            elif before:
                removed[table].append(before)
        for table in CHILDREN:
            self._delete(table, removed[table])
        for table in (*PARENTS, *CHILDREN):
            if changed[table]:
                self.session.execute(update(table), changed[table])
            if added[table]:
                self.session.execute(insert(table).execution_options(render_nulls=True), added[table])
        for table in PARENTS:
            self._delete(table, removed[table])

    def _with_derived(self, table: type[Table], values: Values) -> Values:
        if table is SkuRow:
            search_text = searchable(values["code"], values["name"], values["barcodes"])
            return values | {"search_text": search_text, "updated_at": now()}
        return values | {"version": self.version} if table is AssortmentRow else values

    def _delete(self, table: type[Table], rows: list[Values]) -> None:
        if rows:
            is_it = (column == bindparam(column.name) for column in table.__table__.primary_key)
            self.session.connection().execute(delete(table).where(*is_it), rows)

    def _embed(self, references: Sequence[Values], embeddings: Mapping[str, Embedding]) -> None:
        for reference in references:
            model, vector, _, appearance = embeddings[reference["sha256"]]
            self.session.add(EmbeddingRow(reference_id=reference["id"], model=model, vector=vector))
            if appearance:
                self.session.add(AppearanceRow(reference_id=reference["id"], record=appearance))

    def _announce(self, deltas: Sequence[Delta]) -> None:
        """Have every process read the SKUs and the assortments that changed again, before its next lookup."""
        connection = self.session.connection()
        skus = sorted({sku for each in deltas if each.table in (SkuRow, ReferenceRow) for sku in each.sku_ids})
        for ids in chunks(skus):
            connection.execute(delete(SkuVersionRow).where(SkuVersionRow.sku_id.in_(ids)))
            connection.execute(insert(SkuVersionRow), [{"sku_id": each, "version": self.version} for each in ids])
        for ids in chunks(list({each.values["assortment_id"] for each in deltas if each.table is MemberRow})):
            connection.execute(update(AssortmentRow).where(AssortmentRow.id.in_(ids)).values(version=self.version))
        if any(map(_affects_matching, deltas)):
            lock_catalogue(self.session).matching_version = self.version

    def _record(self, changes: Sequence[Change]) -> Sequence[int]:
        ids, common = self.new_ids(ChangeRow, len(changes)), {"at": now(), **self.author._asdict()}
        rows, delta_rows = [], []
        for change_id, change in zip(ids, changes, strict=True):
            fields = change._asdict()
            rows.append({"id": change_id, "size": len(fields.pop("deltas")), **common, **fields})
            delta_rows += [_delta_row(change_id, number, delta) for number, delta in enumerate(change.deltas)]
        self.session.connection().execute(insert(ChangeRow), rows)
        self.session.connection().execute(insert(DeltaRow), delta_rows)
        return ids


@contextmanager
def editing(db: Database, author: Author, basis: Basis | None = None) -> Iterator[Edit]:
    """Open a transaction, and begin an edit in it."""
    with db.write() as session:
        yield begin_edit(session, author, basis)


def begin_edit(session: Session, author: Author, basis: Basis | None = None) -> Edit:
    """Lock the catalogue and bump its version. Raise `StaleBasis` if `basis` no longer holds.

    Edits take turns on the counter's row, so versions commit in order, and what an edit has read stays true.
    """
    catalogue = lock_catalogue(session)
    if basis and basis != read_basis(session):
        raise StaleBasis
    catalogue.version += 1
    return Edit(session, catalogue.version, author)


def _affects_matching(delta: Delta) -> bool:
    """Return whether a calibration would notice a delta. Codes, names, barcodes and labels call for none."""
    table, before, after = delta
    if table is SkuRow and before and after:
        return any(before[name] != after[name] for name in ("active", *DATES))
    return table in (SkuRow, ReferenceRow)


def _delta_row(change_id: int, number: int, delta: Delta) -> Values:
    (table, before, after), (sku_id, moved_to, *_) = delta.stored(), [*delta.sku_ids, None, None]
    row = {"change_id": change_id, "number": number, "of_table": table, "before": before, "after": after}
    return row | {"sku_id": sku_id, "moved_to": moved_to, "sha256": None if after else delta.values.get("sha256")}
