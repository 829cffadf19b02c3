"""What reports read of a scan. It is stored with each change to the scan, so that no report reads an item."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.aliases import current_names
from skulens.core.database import Database
from skulens.core.text import name_key
from skulens.jobs import schemas as jobs
from skulens.matching.matcher import Status
from skulens.planograms.plans import Plan
from skulens.scans.answers import matches_of
from skulens.scans.counts import PLAUSIBLE, Tally, find_warnings, likely_facings
from skulens.scans.shelves import Shelf
from skulens.scans.snapshots import merges_in, plan_of, remember_names
from skulens.scans.tables import COUNT, UNKNOWN, Availability, ScanRow, SnapshotRow, SummaryRow
from skulens.shelf.compliance import Compliance
from skulens.shelf.findings import FAULTS, Finding, State
from skulens.shelf.planes import areas


def summarise(session: Session, scan: ScanRow) -> None:
    """Store the summary of a scan that has its items. Call it last in each transaction that changes them."""
    shelf, snapshot = Shelf.read(session, scan), session.get_one(SnapshotRow, scan.id)
    if merged := merges_in(session, snapshot):
        remember_names(
            session, scan, current_names(session, merged.values())
        )  # a report needs them if they are deleted
    plan = plan_of(snapshot)
    found = shelf.check(plan, snapshot.unrecognisable, merged) if plan else None
    if plan:
        plan.ids = {code: merged.get(sku, sku) for code, sku in plan.ids.items()}
    states = [each.state for each in planned_findings(plan, found)[1]] if plan and found else []
    unknown, corrected = sum(i.sku_id is None for i in shelf.items), sum(i.corrected for i in shelf.items)
    warnings = find_warnings(
        Tally(len(shelf.items), unknown, corrected), scan.flaws, empty_catalogue=scan.empty_catalogue
    )
    summary = SummaryRow(
        scan_id=scan.id,
        sort_key=scan.sort_key,
        store_key=name_key(scan.store or ""),
        shelf_key=name_key(scan.shelf or ""),
        day=scan.taken_at.toordinal(),
        is_trusted=not warnings,
        extra=len(found.extra) if found else 0,
        counts=_count(shelf, scan, snapshot, plan, found, merged).tobytes(),
        **{state.value: states.count(state) for state in State},
    )
    session.merge(summary)


def summarise_older_scans(db: Database) -> None:
    """Summarise the finished scans that have no summary, as they were stored before there were reports."""
    lacking = (
        select(ScanRow).outerjoin(SummaryRow).where(ScanRow.state == jobs.State.SUCCEEDED, SummaryRow.scan_id.is_(None))
    )
    with db.read() as session:
        numbers = session.scalars(lacking.with_only_columns(ScanRow.id)).all()
    for number in numbers:
        with db.write() as session:
            if scan := session.get(ScanRow, number, with_for_update=True):
                summarise(session, scan)


def planned_findings(plan: Plan, found: Compliance) -> tuple[list[str], list[Finding]]:
    """Return the code and the finding of each position that asks for a SKU."""
    pairs = [each for row in zip(plan.facings(), found.rows, strict=True) for each in zip(*row, strict=True)]
    return [code for (code, _), _ in pairs if code], [finding for (code, _), finding in pairs if code]


def _follow(skus: Sequence[int], merged: Mapping[int, int]) -> list[int]:
    return [merged.get(sku, sku) for sku in skus]


def _count(
    shelf: Shelf,
    scan: ScanRow,
    snapshot: SnapshotRow,
    plan: Plan | None,
    found: Compliance | None,
    merged: Mapping[int, int],
) -> NDArray[np.void]:
    """Return a `COUNT` for each SKU that is counted or expected, and for the unknown products."""
    items, planned = shelf.items, list(plan.ids.values()) if plan else []
    guesses = np.array(_follow([item.sku_id or UNKNOWN for item in items], merged), np.int64)
    carried = _follow(snapshot.expected, merged)
    expected = np.array([*carried, *planned], np.int64)
    skus = np.union1d(guesses, expected)
    counts, of_item = np.zeros(len(skus), COUNT), np.searchsorted(skus, guesses)

    is_sure = np.array([item.corrected or item.status == Status.MATCH for item in items], bool)
    sizes = areas(shelf.boxes) / max(areas(shelf.boxes).sum() / max(len(items), 1), 1e-9)
    is_misplaced = bool(scan.assortment) & ~np.isin(guesses, carried)
    if found:
        wrong = [each.item for row in found.rows for each in row if each.item is not None and each.state in FAULTS]
        is_misplaced[found.outside] = False
        is_misplaced[[*wrong, *found.extra]] = True
    is_misplaced &= guesses != UNKNOWN
    for name, weights in {"facings": np.ones(len(items)), "area": sizes, "misplaced": 1.0 * is_misplaced}.items():
        counts[name], counts[f"sure_{name}"] = (
            np.bincount(of_item, each, len(skus)) for each in (weights, weights * is_sure)
        )

    counts["sku"], counts["is_expected"] = skus, np.isin(skus, expected)
    is_doubtful = np.isin(skus, _doubtful(shelf, snapshot, plan, found, merged)) | (counts["facings"] > 0)
    unseen = np.where(is_doubtful, Availability.UNSURE, Availability.MISSING)
    counts["availability"] = np.where(counts["sure_facings"] > 0, Availability.PRESENT, unseen)
    return counts


def _doubtful(
    shelf: Shelf, snapshot: SnapshotRow, plan: Plan | None, found: Compliance | None, merged: Mapping[int, int]
) -> Sequence[int]:
    """Return the SKUs that cannot be called missing, even if no item has them.

    A planned SKU is judged by its own positions, and any other by whether some item anywhere may be it.
    """
    unsure = (item for item in shelf.items if not item.corrected)
    likely = likely_facings((sku, confidence) for item in unsure for sku, confidence, *_ in matches_of(item, merged))
    doubtful = {sku for sku, facings in likely.items() if facings >= PLAUSIBLE}.union(
        _follow(snapshot.unrecognisable, merged)
    )
    if plan and found:
        positions = zip(*planned_findings(plan, found), strict=True)
        undecided = {code for code, finding in positions if finding.state not in FAULTS}
        doubtful = doubtful.difference(plan.ids.values()) | {plan.ids[code] for code in undecided & plan.ids.keys()}
    return list(doubtful)
