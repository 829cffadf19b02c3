"""Merging an import's SKUs into the catalogue. Values that the import does not give stay as they are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.search import searchable
from skulens.catalogue.skus import check_room_for_skus, set_fields
from skulens.catalogue.state import Edit
from skulens.catalogue.tables import SkuRow
from skulens.core import limits
from skulens.core.text import folded
from skulens.imports.entries import Issue
from skulens.imports.plan import StagedSku


@dataclass
class Merge:
    """The changes that a batch of staged SKUs would make to the catalogue."""

    rows: dict[str, SkuRow]  # the SKUs that exist already, by code
    changes: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of each SKU that is new or differs
    issues: list[Issue] = field(default_factory=list)

    @property
    def new(self) -> int:
        """The number of SKUs that would be created."""
        return len(self.changes.keys() - self.rows.keys())

    def apply(self, edit: Edit) -> dict[str, SkuRow]:
        """Write the changes, and return every SKU of the batch by its code."""
        new, was_active = [], {code: row.active for code, row in self.rows.items()}
        for code, fields in self.changes.items():
            if code in self.rows:
                set_fields(self.rows[code], **fields)
            else:
                search_text = searchable(code, fields["name"], fields["barcodes"])
                new.append({"code": code, "search_text": search_text, **fields})
        if new:
            edit.session.execute(insert(SkuRow), new)  # far quicker than adding each to the session
        edit.session.flush()
        changed = _load_skus(edit.session, self.changes)
        only_text = all(row.active == was_active.get(code) for code, row in changed.items())
        edit.changed(*changed.values(), only_text=only_text)
        return self.rows | changed


def plan_merge(session: Session, skus: Mapping[str, StagedSku]) -> Merge:
    """Compare staged SKUs with the catalogue, and return the changes without writing them.

    Raises a `Problem` if the catalogue has no room for the new SKUs.
    """
    merge = Merge(_load_skus(session, skus))
    for code, staged in skus.items():
        row = merge.rows.get(code)
        old = (row.name, row.barcodes, row.labels, row.active) if row else (code, [], {}, True)
        all_barcodes, labels = barcodes.distinct(old[1] + staged.barcodes), _merge_labels(old[2], staged.labels)
        if len(all_barcodes) > limits.BARCODES or len(labels) > limits.LABELS:
            limit = f"A SKU holds at most {limits.BARCODES} barcodes and {limits.LABELS} labels"
            merge.issues.append(Issue(staged.location, f"{limit}, so the last of {code} were left out."))
            all_barcodes, labels = all_barcodes[: limits.BARCODES], dict(list(labels.items())[: limits.LABELS])
        new = (staged.name or old[0], all_barcodes, labels, old[3] if staged.active is None else staged.active)
        if row is None or new != old:
            merge.changes[code] = dict(zip(("name", "barcodes", "labels", "active"), new, strict=True))
    check_room_for_skus(session, merge.new)
    return merge


def _load_skus(session: Session, codes: Collection[str]) -> dict[str, SkuRow]:
    return {row.code: row for row in session.scalars(select(SkuRow).where(SkuRow.code.in_(codes)))}


def _merge_labels(old: dict[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Return the old labels, updated. Headings have no letter case, so `brand` updates a SKU's existing `Brand`."""
    spellings = {folded(name): name for name in old if name not in given}
    return old | {name if name in old else spellings.get(name, name): value for name, value in given.items()}
