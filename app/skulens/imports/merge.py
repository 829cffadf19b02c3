"""An import's SKUs into the catalogue. What it does not say stays as it is."""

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
from skulens.imports.entries import Fault
from skulens.imports.plan import Draft


@dataclass
class Merge:
    rows: dict[str, SkuRow]  # those that exist
    changes: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of each SKU that is new or differs
    faults: list[Fault] = field(default_factory=list)

    @property
    def new(self) -> int:
        return len(self.changes.keys() - self.rows.keys())

    def apply(self, edit: Edit) -> dict[str, SkuRow]:
        new = []
        for code, it in self.changes.items():
            if code in self.rows:
                set_fields(self.rows[code], **it)
            else:
                new.append({"code": code, "search_text": searchable(code, it["name"], it["barcodes"]), **it})
        if new:
            edit.session.execute(insert(SkuRow), new)  # far quicker than adding each to the session
        edit.session.flush()
        changed = _rows(edit.session, self.changes)
        edit.changed(*changed.values())
        return self.rows | changed


def merge_of(session: Session, drafts: Mapping[str, Draft]) -> Merge:
    merge = Merge(_rows(session, drafts))
    for code, draft in drafts.items():
        row = merge.rows.get(code)
        old = (row.name, row.barcodes, row.labels, row.active) if row else (code, [], {}, True)
        own, labels = barcodes.distinct(old[1] + draft.barcodes), _labels(old[2], draft.labels)
        if len(own) > limits.BARCODES or len(labels) > limits.LABELS:
            most = f"A SKU holds at most {limits.BARCODES} barcodes and {limits.LABELS} labels"
            merge.faults.append(Fault(draft.place, f"{most}, so the last of {code} were left out."))
            own, labels = own[: limits.BARCODES], dict(list(labels.items())[: limits.LABELS])
        new = (draft.name or old[0], own, labels, old[3] if draft.active is None else draft.active)
        if row is None or new != old:
            merge.changes[code] = dict(zip(("name", "barcodes", "labels", "active"), new, strict=True))
    check_room_for_skus(session, merge.new)
    return merge


def _rows(session: Session, codes: Collection[str]) -> dict[str, SkuRow]:
    return {row.code: row for row in session.scalars(select(SkuRow).where(SkuRow.code.in_(codes)))}


def _labels(old: dict[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A column's heading has no letter case, so `brand` is the `Brand` that a SKU has already."""
    spelt = {folded(name): name for name in old if name not in given}
    return old | {name if name in old else spelt.get(name, name): value for name, value in given.items()}
