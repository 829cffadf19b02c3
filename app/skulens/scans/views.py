"""Scans' rows as the API shows them. Rows, gaps and counts are derived on each read, so none is ever stale."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import REFERENCE_IDS
from skulens.jobs.schemas import State
from skulens.lookup.reasons import show_reason
from skulens.lookup.schemas import Match
from skulens.matching.matcher import Reason, Status
from skulens.scans.answers import MATCHES, StoredMatch, matches_of
from skulens.scans.counts import Tally, count_facings, find_missing, find_warnings
from skulens.scans.schemas import FoundBox, Gap, Item, Panorama, Photo, Scan, ScanProgress, ScanSummary
from skulens.scans.shelves import Shelf, Spot
from skulens.scans.snapshots import Names, current_names, merges_in
from skulens.scans.tables import ITEM_IDS, SCAN_IDS, ItemRow, PhotoRow, ScanRow, SnapshotRow

_UNKNOWN, _CORRECTED = func.count().filter(ItemRow.sku_id.is_(None)), func.count().filter(ItemRow.corrected)
_TALLIES = select(ItemRow.scan_id, func.count(), _UNKNOWN, _CORRECTED).group_by(ItemRow.scan_id)


def show_summaries(session: Session, scans: Sequence[ScanRow]) -> list[ScanSummary]:
    """Return scans as they are listed."""
    ids, photos = [scan.id for scan in scans], defaultdict[int, list[Photo]](list)
    for row in session.scalars(select(PhotoRow).where(PhotoRow.scan_id.in_(ids)).order_by(PhotoRow.number)):
        photos[row.scan_id].append(Photo(width=row.width, height=row.height, cleared=row.file is None))
    tallies = {scan: Tally(*numbers) for scan, *numbers in session.execute(_TALLIES.where(ItemRow.scan_id.in_(ids)))}
    return [_summary(scan, photos[scan.id], tallies.get(scan.id, Tally(0, 0, 0))) for scan in scans]


def show_scan(session: Session, scan: ScanRow) -> Scan:
    """Return a scan in full."""
    (summary,) = show_summaries(session, [scan])
    if scan.state != State.SUCCEEDED:
        boxes = [FoundBox(**each) for each in scan.preview or []]
        return Scan(**dict(summary), boxes=boxes, items=[], gaps=[], counts=[], missing=[], unsure=[], names={})
    snapshot = session.get_one(SnapshotRow, scan.id)
    merged = merges_in(session, snapshot)
    names = current_names(session, snapshot, merged)
    expected = dict(names[sku] for sku in snapshot.expected)
    shelf = Shelf.read(session, scan)
    shown = show_items(shelf, names, merged)
    items = [shown[i] for i in shelf.layout.order]
    spots = ((shelf.spot_of(gap.box), gap.row) for gap in shelf.layout.gaps)
    unrecognisable = [names[sku][0] for sku in snapshot.unrecognisable]
    missing, unsure = find_missing(items, expected, unrecognisable=unrecognisable, trusted=not summary.warnings)
    for item in items:
        item.misplaced = bool(scan.assortment) and item.sku is not None and item.sku not in expected
        del item.matches[MATCHES:]
    width, height = shelf.panorama.size
    return Scan(
        **dict(summary),
        panorama=Panorama(width=width, height=height) if len(shelf.photos) > 1 else None,
        items=items,
        gaps=[Gap(**spot._asdict(), row=row) for spot, row in spots if spot],
        counts=count_facings(items),
        missing=missing,
        unsure=unsure,
        names={code: expected[code] for code in (*missing, *unsure)},
    )


def show_items(shelf: Shelf, names: Names, merged: Mapping[int, int]) -> list[Item]:
    """Return a shelf's items in its own order, with every match that is stored."""
    rows, positions = shelf.layout.rows, shelf.layout.positions
    return [
        _item(item, shelf.spot_of_item(i), rows[i], positions[i], names, merged) for i, item in enumerate(shelf.items)
    ]


def _summary(scan: ScanRow, photos: list[Photo], tally: Tally) -> ScanSummary:
    has_result = scan.state == State.SUCCEEDED
    return ScanSummary.from_row(
        scan,
        id=SCAN_IDS.show(scan.id),
        progress=ScanProgress.from_row(scan),
        photos=photos,
        facings=tally.facings,
        unknown=tally.unknown,
        warnings=find_warnings(tally, scan.flaws, empty_catalogue=scan.empty_catalogue) if has_result else [],
    )


def _item(item: ItemRow, spot: Spot, row: int, position: int, names: Names, merged: Mapping[int, int]) -> Item:
    code, name = (None, None) if item.sku_id is None else names[item.sku_id]
    status = Status(item.status)
    if item.corrected:
        status = Status.UNKNOWN if code is None else Status.MATCH
    matches = [_match(match, names) for match in matches_of(item, merged)]
    is_settled = item.reason == Reason.LOOKALIKES and len({names[sku][0] for sku, *_ in item.matches[:2]}) == 1
    return Item(
        id=ITEM_IDS.show(item.id),
        **spot._asdict(),
        row=row,
        position=position,
        sku=code,
        name=name,
        status=status,
        reason=None if item.corrected or is_settled else show_reason(item.reason, matches),
        corrected=item.corrected,
        misplaced=False,
        matches=matches,
    )


def _match(match: StoredMatch, names: Names) -> Match:
    code, name = names[match.sku_id]
    reference = REFERENCE_IDS.show(match.reference_id)
    return Match(sku=code, name=name, score=match.score, confidence=match.confidence, reference=reference)
