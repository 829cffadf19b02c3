"""Working out what undoes a change, in a catalogue that may have been changed since.

A cell that has been written since is kept, and so is a row that has been built on. An undo never overwrites either.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.changes import Action, Change, Delta, RowKey, Values, parents_of, read_rows
from skulens.catalogue.edits import CHILDREN
from skulens.catalogue.references import references_by_picture
from skulens.catalogue.tables import CHANGE_IDS, REFERENCE_IDS, AliasRow, AssortmentRow, MemberRow, ReferenceRow, SkuRow
from skulens.history.cells import COLLECTIONS, Cell, cells_of, differing_cells, noun_of, with_cells
from skulens.history.present import Present, Write
from skulens.planograms.tables import ShelfRow


class Reversal(NamedTuple):
    """The change that undoes as much of another as can be, and a sentence for each part that has to stay."""

    change: Change
    kept: list[str]


def plan_reversals(session: Session, changes: Mapping[int, Change]) -> list[Reversal]:
    """Return the reversal of each change, which are given by their ids. No two may touch one SKU or assortment."""
    present = Present(session, changes)
    return [_Reverser(present, change_id, change).reverse() for change_id, change in changes.items()]


def independent_runs(changes: Mapping[int, Change]) -> Iterator[dict[int, Change]]:
    """Split changes, in order, into runs in which no two touch one SKU or assortment."""
    run, touched = dict[int, Change](), set[RowKey]()
    for change_id, change in changes.items():
        own = {key for delta in change.deltas for key in (delta.key, *parents_of(delta.table, delta.values))}
        if not own.isdisjoint(touched):
            yield run
            run, touched = {}, set()
        run[change_id] = change
        touched |= own
    yield run


class _Reverser:
    """The reversal of one change, built up a delta at a time."""

    def __init__(self, present: Present, change_id: int, change: Change) -> None:
        self._present, self._id, self._change = present, change_id, change
        self._deltas: dict[RowKey, Delta] = {}
        self._kept: dict[str, None] = {}

    def reverse(self) -> Reversal:
        """Restore parents before their children, and delete children before their parents."""
        for delta in sorted(self._change.deltas, key=_turn):
            current = self._present.rows.get(delta.key)
            if current is None and delta.after:
                self._note_if_merged(delta)
            elif current and delta.before and delta.after:
                self._write(delta, current, self._set_back(delta, delta.before, delta.after, current))
            elif current and delta.after and self._can_go(delta, current):
                self._deltas[delta.key] = Delta(delta.table, current, None)
            elif current is None and delta.before:
                self._write(delta, None, delta.before)
        deltas = [self._deltas[delta.key] for delta in self._change.deltas if delta.key in self._deltas]
        change = self._change._replace(action=Action.UNDO, deltas=deltas, undoes=self._id)
        return Reversal(self._renamed(change), list(self._kept))

    def _note_if_merged(self, delta: Delta) -> None:
        """Say so if what a delta wrote lives on in another SKU. A row that has just been deleted needs no undoing."""
        if delta.table in (SkuRow, MemberRow) and delta.sku_ids[0] in self._present.merged:
            self._keep(delta, "has been merged into another" if delta.table is SkuRow else "went to a merged SKU")
        elif delta.table is SkuRow and delta.before:
            self._keep(delta, "has been deleted since")

    def _set_back(self, delta: Delta, before: Values, after: Values, current: Values) -> Values:
        """Return a row with its old value in each cell that a delta changed, and that nothing has since."""
        old, new, now = cells_of(before), cells_of(after), cells_of(current)
        writes = self._present.writes_since(self._id, delta.key)
        written = {cell for write in writes for cell in write.cells}
        pending = {cell for cell in differing_cells(before, after) if now.get(cell) != old.get(cell)}
        blocked = {cell for cell in pending if now.get(cell) != new.get(cell) or cell in written}
        if blocked:
            self._keep_changed(delta, blocked, writes)
        wanted = with_cells(current, {cell: old.get(cell) for cell in pending - blocked})
        untouched = (current.keys() & COLLECTIONS) - {field for field, _ in blocked}
        return wanted | {field: before[field] for field in untouched if current[field] == after[field]}  # in order

    def _can_go(self, delta: Delta, current: Values) -> bool:
        """Return whether a row that a delta created has been neither changed nor built on since."""
        writes = self._present.writes_since(self._id, delta.key)
        changed = differing_cells(delta.values, current).union(*(write.cells for write in writes))
        children = {key.table for key in self._present.children.get(delta.key, ()) if self._stays_with(key, delta.key)}
        nouns: dict[object, str] = {
            ReferenceRow: "pictures",
            AliasRow: "aliases",
            MemberRow: "assortments" if self._change.sku else "SKUs",
        }
        if changed:
            self._keep_changed(delta, changed, writes)
        elif children:
            self._keep(delta, f"has been given {' and '.join(sorted(nouns[table] for table in children))} since")
        elif delta.table is AssortmentRow and not self._change.undoes and self._is_on_a_shelf(current["id"]):
            self._keep(delta, "has been given to a shelf since")
        else:
            return True
        return False

    def _write(self, delta: Delta, current: Values | None, wanted: Values) -> None:
        """Give a row these values, if its parents exist and nothing else has its code, its name or its picture."""
        session, table = self._present.session, delta.table
        changed = {field for field in wanted if not current or wanted[field] != current[field]}
        if not changed:
            return
        if not all(self._after_undo(key) for key in parents_of(table, wanted)):
            if table is not MemberRow:
                self._keep(delta, "belongs to a SKU that has since been deleted or merged")
        elif "code" in changed and wanted["code"] in self._present.taken_codes and not self._frees(wanted["code"]):
            self._keep(delta, f"cannot have the code {wanted['code']!r} back, as another SKU has it now")
        elif table is AssortmentRow and read_rows(session, table, AssortmentRow.name == wanted["name"]):
            self._keep(delta, f"cannot have the name {wanted['name']!r} back, as another has it now")
        elif table is ReferenceRow and "sku_id" in changed and self._has_picture(wanted):
            if current:
                self._keep(delta, "cannot go back, as that SKU has been given the same picture since")
        else:
            self._deltas[delta.key] = Delta(table, current, wanted)

    def _has_picture(self, reference: Values) -> bool:
        return bool(references_by_picture(self._present.session, reference["sku_id"], [reference["sha256"]]))

    def _is_on_a_shelf(self, assortment_id: int) -> bool:
        shelves = select(ShelfRow.id).where(ShelfRow.assortment_id == assortment_id)
        return self._present.session.scalar(shelves.limit(1)) is not None

    def _frees(self, code: str) -> bool:
        """Return whether the row that has a code now got it by this very change, whose undo takes it away."""
        given = (delta for delta in self._change.deltas if delta.after and delta.after.get("code") == code)
        return any(self._present.rows.get(delta.key, {}).get("code") == code for delta in given)

    def _after_undo(self, key: RowKey) -> Values | None:
        return self._deltas[key].after if key in self._deltas else self._present.rows.get(key)

    def _stays_with(self, child: RowKey, parent: RowKey) -> bool:
        if child not in self._deltas:
            return True
        after = self._deltas[child].after
        return after is not None and parent in parents_of(child.table, after)

    def _renamed(self, change: Change) -> Change:
        """Return a change that calls its SKU or its assortment what that is called after it."""
        key = RowKey(SkuRow, change.sku_id) if change.sku_id else RowKey(AssortmentRow, change.assortment_id or 0)
        row = self._after_undo(key) or self._present.rows.get(key)
        if row is None:
            return change
        return change._replace(sku=row["code"]) if change.sku_id else change._replace(assortment=row["name"])

    def _keep_changed(self, delta: Delta, cells: set[Cell], writes: Sequence[Write]) -> None:
        last = next((write for write in writes if write.cells & cells), None)
        by = f", by {last.key} in {CHANGE_IDS.show(last.change_id)}" if last else ""
        self._keep(delta, f"has had its {' and '.join(sorted(set(map(noun_of, cells)))[:5])} changed since{by}")

    def _keep(self, delta: Delta, predicate: str) -> None:
        values = self._present.rows.get(delta.key, delta.values)
        if delta.table is ReferenceRow:
            subject = f"The picture {values['filename']!r} ({REFERENCE_IDS.show(values['id'])})"
        elif delta.table is MemberRow:
            subject = "A place in an assortment"
        elif delta.table is AssortmentRow:
            subject = f"The assortment {values['name']!r}"
        else:
            subject = f"The {'SKU' if delta.table is SkuRow else 'alias'} {values['code'] or delta.values['code']!r}"
        self._kept[f"{subject} {predicate}."] = None


def _turn(delta: Delta) -> int:
    """Return when a delta is reversed: a parent that stays or comes back first, and one that goes last."""
    if delta.table in CHILDREN:
        return 1
    return 0 if delta.before else 2
