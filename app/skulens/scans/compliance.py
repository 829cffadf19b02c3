"""A scan against its planogram, and a planogram from a scan."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.problems import Conflict, NotFound
from skulens.planograms.plans import Stack, blocks_of
from skulens.planograms.schemas import Planogram, PlanogramReplace, ShelfName
from skulens.planograms.service import put_planogram
from skulens.planograms.shelves import offer_planogram
from skulens.receipts.service import Receipt
from skulens.scans.actions import list_actions
from skulens.scans.compliance_schemas import Compliance, Position, Remedy, Since
from skulens.scans.schemas import Located
from skulens.scans.service import find_result
from skulens.scans.shelves import Shelf
from skulens.scans.snapshots import current_names, merges_in, plan_of
from skulens.scans.tables import ITEM_IDS, SCAN_IDS, ScanRow, SnapshotRow, SummaryRow
from skulens.scans.views import show_items, show_summaries
from skulens.shelf.findings import FAULTS, State
from skulens.web.callers import Caller


def get_compliance(db: Database, caller: Caller, *, scan_id: str) -> Compliance:
    """Return a scan's compliance as its items are now. Raise `NotFound` if it has no planogram."""
    with db.read() as session:
        scan = find_result(session, caller, scan_id)
        if scan.planogram is None:
            remedy = "Name one when you send the photos, or give one to the shelf."
            raise NotFound("no_planogram", f"{scan_id} was not checked against a planogram. {remedy}")
        compliance = _compare(session, scan)
        if earlier := _find_earlier(session, caller, scan):
            compliance.since = _since(earlier, _compare(session, earlier), compliance)
        return compliance


def make_planogram(db: Database, caller: Caller, receipt: Receipt, *, scan_id: str, name: str) -> Planogram:
    """Make a new planogram of a confirmed scan's items. An unknown one keeps a place for any product.

    The scan's shelf is given the planogram, unless it has one.
    """
    with db.read() as session:
        scan = find_result(session, caller, scan_id)
        if not scan.confirmed_at:
            raise Conflict(
                "scan_not_confirmed", f"Correct and confirm {scan_id} first, or its mistakes become the plan."
            )
        shelf = Shelf.read(session, scan)
        names = current_names(session, session.get_one(SnapshotRow, scan.id), {})
    rows = []
    for _, row in groupby(shelf.layout.order, shelf.layout.rows.__getitem__):
        stacks, stack = list[Stack](), list[str | None]()
        for i in row:
            sku = shelf.items[i].sku_id
            stack.insert(0, None if sku is None else names[sku][0])
            if not shelf.layout.depths[i]:
                stacks, stack = [*stacks, stack], []
        rows.append(stacks)
    notes = []
    if unknown := sum(item.sku_id is None for item in shelf.items):
        notes.append(f"The places of the unknown products ({unknown:,}) are kept for any product.")
    if gaps := len(shelf.layout.gaps):
        notes.append(f"The gaps ({gaps:,}) are not in the plan. Add what should stand there.")
    try:
        body = PlanogramReplace(rows=list(map(blocks_of, rows)), version=0)
    except ValueError:
        raise Conflict(
            "scan_unsuitable", f"{scan_id} has no items, or more rows or higher stacks than a planogram."
        ) from None
    planogram, _ = put_planogram(db, name=name, body=body, notes=notes, receipt=receipt)
    if scan.store and scan.shelf and offer_planogram(db, ShelfName(store=scan.store, shelf=scan.shelf), name):
        planogram.notes.append(f"Later scans of {scan.store}, {scan.shelf} are checked against it.")
    return planogram


def score_of(ok: int, faults: int) -> float | None:
    """Return the share of `ok` among the positions that could be judged, or None if none could."""
    return round(ok / (ok + faults), 4) if ok + faults else None


def _compare(session: Session, scan: ScanRow) -> Compliance:
    shelf, snapshot = Shelf.read(session, scan), session.get_one(SnapshotRow, scan.id)
    merged, plan = merges_in(session, snapshot), plan_of(snapshot)
    names = current_names(session, snapshot, merged)
    assert plan
    found, items = shelf.check(plan, snapshot.unrecognisable, merged), show_items(shelf, names, merged)
    planned = plan.renamed({sku: code for sku, (code, _) in names.items()}).facings()
    positions = []
    for row, (facings, findings) in enumerate(zip(planned, found.rows, strict=True), 1):
        for number, ((sku, _), (state, index, box, _)) in enumerate(zip(facings, findings, strict=True), 1):
            item = None if index is None else items[index]
            spot = shelf.spot_of_item(index) if index is not None else box and shelf.spot_of(box)
            if sku is not None:
                there = {"item": item and item.id, "found": item.sku if item and state == State.WRONG else None}
                place = Located(**spot._asdict()) if spot else None
                positions.append(Position(row=row, position=number, sku=sku, state=state, place=place, **there))
    totals, extra = Counter(each.state for each in positions), [items[i] for i in found.extra]
    mentioned = {code for each in positions for code in (each.sku, each.found)} | {item.sku for item in extra}
    named = {code: name for code, name in names.values() if code in mentioned}
    return Compliance(
        planogram=scan.planogram,
        version=scan.planogram_version,
        score=score_of(totals[State.OK], totals[State.EMPTY] + totals[State.WRONG]),
        totals={state: totals[state] for state in State},
        positions=positions,
        extra=[item.id for item in extra],
        outside=[ITEM_IDS.show(shelf.items[i].id) for i in found.outside],
        actions=list_actions(positions, extra, items, named, shelf.panorama.size[0]),
        since=None,
        names=named,
        warnings=show_summaries(session, [scan])[0].warnings,
    )


def _find_earlier(session: Session, caller: Caller, scan: ScanRow) -> ScanRow | None:
    """Return the shelf's last trusted scan before this one, if it had the same plan and the caller may see it."""
    own = session.get(SummaryRow, scan.id)
    if not (own and own.store_key and own.shelf_key):
        return None
    before = (
        SummaryRow.store_key == own.store_key,
        SummaryRow.shelf_key == own.shelf_key,
        SummaryRow.sort_key < own.sort_key,
    )
    query = select(ScanRow).join(SummaryRow).where(*before, SummaryRow.is_trusted).order_by(SummaryRow.sort_key.desc())
    earlier = session.scalar((query if caller.is_operator else query.where(ScanRow.owner == caller.key)).limit(1))
    is_alike = earlier and (earlier.planogram, earlier.planogram_version) == (scan.planogram, scan.planogram_version)
    return earlier if is_alike else None


def _since(earlier: ScanRow, before: Compliance, now: Compliance) -> Since:
    """Return what was put right. A SKU's facings on one shelf are compared by number, as they slide along it."""

    def count(positions: Sequence[Position], states: Iterable[State]) -> Counter[tuple[int, str]]:
        return Counter((each.row, each.sku) for each in positions if each.state in states)

    mended = count(before.positions, FAULTS) - count(now.positions, set(State) - {State.OK})
    return Since(
        scan=SCAN_IDS.show(earlier.id),
        taken_at=earlier.taken_at,
        score=before.score,
        put_right=[Remedy(row=row, sku=sku, facings=facings) for (row, sku), facings in mended.items()],
        fewer_extra=0 if now.totals[State.NOT_VISIBLE] else max(len(before.extra) - len(now.extra), 0),
    )
