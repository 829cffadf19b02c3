"""What the catalogue and its history now hold of the rows that some changes touched, read in a few queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import ids_by_code, survivors
from skulens.catalogue.changes import Change, Delta, RowKey, Values, key_of, parents_of, read_rows_by
from skulens.catalogue.edits import CHILDREN, PARENTS
from skulens.catalogue.tables import MemberRow, ReferenceRow, SkuRow
from skulens.core.database import Table, chunks
from skulens.history.cells import Cell, differing_cells
from skulens.history.tables import ChangeRow, DeltaRow

# Whether a row of these was written since is asked of history, and of the others only by comparing values.
_TRACKED = (SkuRow, ReferenceRow)
_STORED_DELTAS = (
    select(ChangeRow.id, ChangeRow.undoes, ChangeRow.key, DeltaRow.of_table, DeltaRow.before, DeltaRow.after)
    .join(DeltaRow)
    .where(DeltaRow.of_table.in_([table.__tablename__ for table in _TRACKED]))
)


class Write(NamedTuple):
    """The cells of one row that a change wrote, and who made it."""

    change_id: int
    undoes: int | None
    key: str | None
    cells: set[Cell]


class Present:
    """The present state of all that matters for undoing some changes, which are given by their ids."""

    def __init__(self, session: Session, changes: Mapping[int, Change]) -> None:
        self.session = session
        deltas = [delta for change in changes.values() for delta in change.deltas]
        sides = [(delta.table, side) for delta in deltas for side in (delta.before, delta.after) if side]
        wanted = {key for table, side in sides for key in (key_of(table, side), *parents_of(table, side))}
        self.rows = {key_of(table, row): row for table, row in self._read(wanted)}
        self.merged = survivors(session, [key.id for key in wanted if key.table is SkuRow and key not in self.rows])
        old_codes = [delta.before["code"] for delta in deltas if delta.before and delta.before.get("code")]
        self.taken_codes = ids_by_code(session, old_codes).keys()
        self.children = defaultdict[RowKey, set[RowKey]](set)  # of the SKUs and assortments that the changes created
        for table, row in self._read_children(
            [each.key for each in deltas if each.table in PARENTS and not each.before]
        ):
            for parent in parents_of(table, row):
                self.children[parent].add(key_of(table, row))
        self._writes = self._read_writes(changes, [delta for delta in deltas if delta.table in _TRACKED])

    def writes_since(self, change_id: int, key: RowKey) -> list[Write]:
        """Return the later writes to a row that still stand, newest first. An undo and what it undid cancel out."""
        standing, cancelled = [], set[int]()
        for write in sorted(self._writes.get(key, ()), reverse=True):
            if write.change_id <= change_id or write.change_id in cancelled:
                continue
            if write.undoes and write.undoes >= change_id:
                cancelled.add(write.undoes)
            else:
                standing.append(write)
        return standing

    def _read(self, keys: Iterable[RowKey]) -> Iterator[tuple[type[Table], Values]]:
        by_table, by_assortment = defaultdict[Any, list[int]](list), defaultdict[int, list[int]](list)
        for key in keys:
            if key.table is MemberRow:
                by_assortment[key.id].append(key.member)
            else:
                by_table[key.table].append(key.id)
        for table, ids in by_table.items():
            yield from ((table, row) for row in read_rows_by(self.session, table.id, ids))
        for assortment_id, ids in by_assortment.items():
            rows = read_rows_by(self.session, MemberRow.sku_id, ids, MemberRow.assortment_id == assortment_id)
            yield from ((MemberRow, row) for row in rows)

    def _read_children(self, parents: Sequence[RowKey]) -> Iterator[tuple[type[Table], Values]]:
        sku_ids, assortment_ids = ([key.id for key in parents if key.table is table] for table in PARENTS)
        table: Any
        for table in CHILDREN:
            yield from ((table, row) for row in read_rows_by(self.session, table.sku_id, sku_ids))
        yield from ((MemberRow, row) for row in read_rows_by(self.session, MemberRow.assortment_id, assortment_ids))

    def _read_writes(self, changes: Mapping[int, Change], deltas: Sequence[Delta]) -> dict[RowKey, list[Write]]:
        """Return, by row, what other and later changes have written to the SKUs of these deltas."""
        writes, oldest = defaultdict[RowKey, list[Write]](list), min(changes)
        for ids in chunks(list({sku for delta in deltas for sku in delta.sku_ids})):
            touches = DeltaRow.sku_id.in_(ids) | DeltaRow.moved_to.in_(ids)
            rows = self.session.connection().execute(_STORED_DELTAS.where(touches))
            for change_id, undoes, key, table, before, after in rows:
                if change_id > oldest and change_id not in changes:
                    delta = Delta.from_stored(table, before, after)
                    cells = differing_cells(delta.before or {}, delta.after or {})
                    writes[delta.key].append(Write(change_id, undoes, key, cells))
        return writes
