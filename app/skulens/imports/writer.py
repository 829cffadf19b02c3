"""Turning an import's staged values into changes to the catalogue. What the import does not give stays as it is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count, islice
from typing import NamedTuple

from sqlalchemy.orm import Session

from skulens.catalogue import barcodes, references
from skulens.catalogue.aliases import ids_by_code
from skulens.catalogue.assortments import plan_members
from skulens.catalogue.changes import Action, Change, Delta, Values, read_rows_by
from skulens.catalogue.dates import require_order
from skulens.catalogue.edits import Author, Embedding, begin_edit
from skulens.catalogue.references import NewReference
from skulens.catalogue.skus import check_room_for_skus, new_sku
from skulens.catalogue.state import Basis
from skulens.catalogue.tables import ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Table
from skulens.core.problems import Conflict, Invalid
from skulens.core.text import folded
from skulens.imports.entries import Issue
from skulens.imports.plan import Plan, StagedReference, StagedSku

Transaction = Callable[[], AbstractContextManager[Session]]
OnPreview = Callable[[Session, Sequence[Change], Mapping[int, str]], None]


class _Page(NamedTuple):
    """One transaction of an import, and the changes that it makes when it ends."""

    session: Session
    new_ids: Callable[..., Sequence[int]]  # as `Edit.new_ids`
    changes: list[Change]


class ImportWriter:
    """The writer of a plan, a page to a transaction. It adds to the plan's issues, and counts in `counts`.

    With `on_preview` it is a dry run: it writes nothing, and passes on the very changes that it would write.
    """

    def __init__(self, plan: Plan, transaction: Transaction, author: Author, on_preview: OnPreview | None) -> None:
        self._plan, self._transaction, self._author, self._on_preview = plan, transaction, author, on_preview
        self.is_dry_run = on_preview is not None
        self.counts = Counter[str]()
        self.skus: dict[str, None] = {}  # the codes that have been written, in order
        # A dry run's rows, which stand in for those that it has not written. Their ids are negative.
        self._unsaved_ids = count(-1, -1)
        self._unsaved_skus: dict[str, Values] = {}
        self._unsaved_codes: dict[int, str] = {}
        self._unsaved_references = defaultdict[int, dict[str, Values]](dict)

    def write_skus(self, codes: Sequence[str]) -> None:
        """Create or update some of the plan's SKUs. Raise a `Problem` if the catalogue has no room for them."""
        with self._page() as page:
            for delta in self._sku_deltas(page, codes).values():
                page.changes.append(_change_of(delta, []))
        self.skus |= dict.fromkeys(codes)

    def write_assortment(self, name: str) -> None:
        """Add the plan's SKUs to one of its assortments. If it cannot take them, that becomes an issue."""
        location, codes = self._plan.assortments[name]
        try:
            with self._page() as page:
                unsaved = {self._unsaved_skus[code]["id"] for code in codes if code in self._unsaved_skus}
                sku_ids = unsaved.union(ids_by_code(page.session, codes).values())
                page.changes.append(plan_members(page.session, page.new_ids, name, sku_ids, replacing=False))
        except Conflict as error:
            self._plan.issues.append(Issue(location, f"The assortment {name!r} was left as it was. {error}"))

    def write_references(
        self,
        basis: Basis,
        pictures: Sequence[tuple[StagedReference, NewReference]],
        embeddings: Mapping[str, Embedding],
    ) -> None:
        """Add pictures, and any SKUs that they need, as one change for each SKU."""
        by_code = defaultdict[str, list[tuple[StagedReference, NewReference]]](list)
        for staged, new in pictures:
            by_code[staged.sku].append((staged, new))
        with self._page(basis, embeddings) as page:
            for code, delta in self._sku_deltas(page, by_code).items():
                page.changes.append(_change_of(delta, self._reference_deltas(page, delta.values, by_code[code])))
        self.skus |= dict.fromkeys(by_code)

    @contextmanager
    def _page(self, basis: Basis | None = None, embeddings: Mapping[str, Embedding] | None = None) -> Iterator[_Page]:
        changes: list[Change] = []
        with self._transaction() as session:
            if self._on_preview:
                yield _Page(session, self._new_unsaved_ids, changes)
                self._remember(changes)
                self._on_preview(session, [change for change in changes if change.deltas], self._unsaved_codes)
            else:
                edit = begin_edit(session, self._author, basis)
                yield _Page(session, edit.new_ids, changes)
                edit.apply(*changes, embeddings=embeddings)
        skus = [delta for change in changes for delta in change.deltas if delta.table is SkuRow]
        self.counts.update("changed_skus" if delta.before else "new_skus" for delta in skus)

    def _new_unsaved_ids(self, _table: type[Table], number: int = 1) -> Sequence[int]:
        return list(islice(self._unsaved_ids, number))

    def _remember(self, changes: Sequence[Change]) -> None:
        for table, before, after in (delta for change in changes for delta in change.deltas):
            if table is SkuRow and after and not before:
                self._unsaved_skus[after["code"]], self._unsaved_codes[after["id"]] = after, after["code"]
            elif table is ReferenceRow and after:
                self._unsaved_references[after["sku_id"]][after["sha256"]] = after

    def _sku_deltas(self, page: _Page, codes: Collection[str]) -> dict[str, Delta]:
        """Return a delta for each of these SKUs, which changes nothing if the SKU has been written already."""
        rows = {code: self._unsaved_skus[code] for code in codes if code in self._unsaved_skus}
        rows |= {row["code"]: row for row in read_rows_by(page.session, SkuRow.code, list(codes))}
        new = [code for code in codes if code not in rows]
        if merged := ids_by_code(page.session, new):
            raise Conflict("sku_merged", f"{min(merged)!r} was merged into another SKU during the import. Retry it.")
        check_room_for_skus(page.session, len(new) + len(self._unsaved_skus))
        blank = {code: new_sku(sku_id, code) for code, sku_id in zip(new, page.new_ids(SkuRow, len(new)), strict=True)}
        deltas = {}
        for code in codes:
            old, is_done = rows.get(code), code in self.skus and code in rows
            deltas[code] = Delta(
                SkuRow, old, old if is_done else self._updated(old or blank[code], self._plan.skus[code])
            )
        return deltas

    def _updated(self, old: Values, staged: StagedSku) -> Values:
        """Return a SKU's values with those that the import gives it."""
        all_barcodes, labels = (
            barcodes.distinct(old["barcodes"] + staged.barcodes),
            _merge_labels(old["labels"], staged.labels),
        )
        if len(all_barcodes) > limits.BARCODES or len(labels) > limits.LABELS:
            limit = f"A SKU holds at most {limits.BARCODES} barcodes and {limits.LABELS} labels"
            self._plan.issues.append(Issue(staged.location, f"{limit}, so the last of {old['code']} were left out."))
            all_barcodes, labels = all_barcodes[: limits.BARCODES], dict(list(labels.items())[: limits.LABELS])
        new = old | {"name": staged.name or old["name"], "barcodes": all_barcodes, "labels": labels}
        new["active"] = old["active"] if staged.active is None else staged.active
        try:
            require_order(new | staged.dates)
        except Invalid as error:
            self._plan.issues.append(Issue(staged.location, f"The dates of {old['code']} were left out. {error}"))
            return new
        return new | staged.dates

    def _reference_deltas(
        self, page: _Page, sku: Values, pictures: Sequence[tuple[StagedReference, NewReference]]
    ) -> list[Delta]:
        """Return the deltas that give a SKU its pictures. One that it cannot take becomes an issue."""
        held = references.references_by_picture(page.session, sku["id"], [new.sha256 for _, new in pictures])
        held |= self._unsaved_references.get(sku["id"], {})
        rows = dict(held)
        for staged, new in pictures:
            try:
                references.check_room(page.session, sku["id"], sku["code"], [*rows, new.sha256])
                _, (filed,) = references.plan_references(page.new_ids, sku["id"], rows, [new])
            except (Conflict, Invalid) as error:
                self._plan.issues.append(staged.issue(error))
                continue
            rows[new.sha256] = filed.values
            self.counts.update(references=1, new_references=int(filed.created))
        return [Delta(ReferenceRow, held.get(sha256), row) for sha256, row in rows.items()]


def _change_of(sku: Delta, pictures: Sequence[Delta]) -> Change:
    """Return the change that writes a SKU and its pictures."""
    if sku.before == sku.after:
        return Change.to_sku(references.action_of(pictures), sku.values, pictures)
    return Change.to_sku(Action.SKU_CHANGED if sku.before else Action.SKU_CREATED, sku.values, [sku, *pictures])


def _merge_labels(old: dict[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Return the old labels, updated. Headings have no letter case, so `brand` updates a SKU's existing `Brand`."""
    spellings = {folded(name): name for name in old if name not in given}
    return old | {name if name in old else spellings.get(name, name): value for name, value in given.items()}
