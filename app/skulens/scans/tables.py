"""The tables of scans, and the photos that they name."""

import enum
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.core.ids import Ids
from skulens.jobs.tables import Leased
from skulens.storage import FileStore
from skulens.storage.ownership import FileKind, Subject

SCAN_IDS = Ids("scan", "scan")
ITEM_IDS = Ids("item", "item")

Box = list[int | float]  # x, y, width, height, in pixels of the upright photo


class ScanRow(Leased, Table):
    """One look at one shelf, and how far its recognition has got.

    It names its key, assortment, planogram and models without foreign keys, so that it outlives them.
    """

    __tablename__ = "scans"
    __table_args__ = (
        UniqueConstraint("owner", "idempotency_key"),
        Index("ix_scans_owner_sort_key", "owner", "sort_key"),
        Index("ix_scans_store_shelf_sort_key", "store", "shelf", "sort_key"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    owner: Mapped[int]  # the key that sent it
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str | None]  # of the request that brought the idempotency key
    store: Mapped[str | None]
    shelf: Mapped[str | None]
    assortment: Mapped[str | None]
    planogram: Mapped[str | None]
    planogram_version: Mapped[int | None]
    taken_at: Mapped[datetime]
    sort_key: Mapped[str] = mapped_column(unique=True)  # digits that sort as `taken_at` does, for paging
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]
    confirmed_at: Mapped[datetime | None] = mapped_column(index=True)

    fraction: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str]
    error: Mapped[dict[str, str] | None]
    preview: Mapped[list[Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)  # only while it runs
    worker_seen_at: Mapped[datetime | None] = mapped_column(index=True)  # when a Celery worker last held it

    model: Mapped[str | None]
    draft_model: Mapped[str | None]
    detector: Mapped[str | None]
    stranger_share: Mapped[float | None]  # that its confidences assume. None if they are not fitted
    seconds: Mapped[dict[str, Any] | None]
    flaws: Mapped[dict[str, str]] = mapped_column(default=dict)  # of its photos: each warning's detail, by its code
    empty_catalogue: Mapped[bool] = mapped_column(default=False)  # when its items were recognised
    # Two versions of the catalogue. While the first is the lower, the items' answers are stale.
    recognised_version: Mapped[int] = mapped_column(default=0)  # which its items were recognised against
    taught_version: Mapped[int] = mapped_column(default=0)  # at which one of its items last changed the catalogue

    kept_since: Mapped[datetime | None] = mapped_column(index=True)  # None unless its photos' days are running
    expiring: Mapped[bool] = mapped_column(default=False)  # its photos may be cleared during a backup


class SnapshotRow(Table):
    """What a scan needs of the catalogue as it was, so that the scan stays readable whatever is deleted."""

    __tablename__ = "scan_snapshots"

    scan_id: Mapped[int] = mapped_column(ForeignKey(ScanRow.id, ondelete="CASCADE"), primary_key=True)
    names: Mapped[dict[str, list[str]]] = mapped_column(JSON)  # the code and the name of each SKU, by its row id
    expected: Mapped[list[int]] = mapped_column(JSON)  # the assortment's SKUs
    unrecognisable: Mapped[list[int]] = mapped_column(JSON)  # of those and the plan's: inactive, or with no reference
    plan: Mapped[dict[str, Any] | None]  # the planogram's content, as a `Plan`


class PhotoRow(Table):
    """A photo of a scan. Its file is an upright sRGB JPEG with no metadata."""

    __tablename__ = "scan_photos"

    scan_id: Mapped[int] = mapped_column(ForeignKey(ScanRow.id, ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)  # from 0
    file: Mapped[str | None]  # None once it is cleared
    sha256: Mapped[str]
    width: Mapped[int]
    height: Mapped[int]
    boxes: Mapped[list[Box] | None] = mapped_column(JSON, deferred=True)  # given in the detector's place
    occupied: Mapped[list[Box]] = mapped_column(JSON, server_default="[]")  # places with no item that are not empty
    # These two are its place in the panorama of a scan that has several photos. See `skulens.shelf.stitching`.
    part: Mapped[int] = mapped_column(server_default="0")
    homography: Mapped[list[list[float]] | None] = mapped_column(JSON)


class ItemRow(Table):
    """A product that was found in a scan."""

    __tablename__ = "scan_items"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    scan_id: Mapped[int] = mapped_column(ForeignKey(ScanRow.id, ondelete="CASCADE"), index=True)
    photo: Mapped[int]
    box: Mapped[Box] = mapped_column(JSON)
    sku_id: Mapped[int | None]  # the best guess, or what a person set. The SKU may have been deleted since
    corrected: Mapped[bool] = mapped_column(default=False)  # a person set `sku_id`
    # These three are the pipeline's answer, and a correction leaves them. Each match is a `StoredMatch`.
    status: Mapped[str]
    reason: Mapped[str | None]
    matches: Mapped[list[Any]] = mapped_column(JSON)
    taught_box: Mapped[Box | None] = mapped_column(JSON)  # the box that was added to the references of `sku_id`
    reference_id: Mapped[int | None]  # the reference that this made, unless the SKU had that picture already
    idempotency_key: Mapped[str | None]  # of the request that added it
    request_hash: Mapped[str | None]


class ItemEmbeddingRow(Table):
    """An item's embedding by one encoder. It is kept as long as its photo, to recognise the item again quickly."""

    __tablename__ = "scan_embeddings"

    item_id: Mapped[int] = mapped_column(ForeignKey(ItemRow.id, ondelete="CASCADE"), primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes]  # as VECTOR_TYPE


class SummaryRow(Table):
    """All that reports read of a finished scan."""

    __tablename__ = "scan_summaries"
    __table_args__ = (Index("ix_scan_summaries_store_key_shelf_key_sort_key", "store_key", "shelf_key", "sort_key"),)

    scan_id: Mapped[int] = mapped_column(ForeignKey(ScanRow.id, ondelete="CASCADE"), primary_key=True)
    sort_key: Mapped[str]
    store_key: Mapped[str]  # these two are from `name_key`, and are empty for no name
    shelf_key: Mapped[str]
    day: Mapped[int] = mapped_column(index=True)  # on which it was taken, in UTC, as `date.toordinal` gives it
    is_trusted: Mapped[bool]  # it has no warning
    ok: Mapped[int]  # the planogram's positions in each state, and its extra items
    empty: Mapped[int]
    wrong: Mapped[int]
    unsure: Mapped[int]
    not_visible: Mapped[int]
    extra: Mapped[int]
    counts: Mapped[bytes]  # an array of `COUNT`. One value reads far faster than a row for each SKU would


class StaleSummariesRow(Table):
    """Work that a merge has left: the summaries that count one of these SKUs are to be made again."""

    __tablename__ = "stale_summaries"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    skus: Mapped[list[int]] = mapped_column(JSON)
    below: Mapped[int]  # the scans from this id on are done


class Availability(enum.IntEnum):
    """Whether a SKU is there. Of a store's shelves, the highest counts."""

    MISSING = 1
    UNSURE = 2
    PRESENT = 3


# One SKU in one scan. Areas are in units of the scan's mean item, as pixels do not compare between photos.
COUNT = np.dtype(
    [
        ("sku", "<i8"),
        *((name, "<u2") for name in ("facings", "sure_facings", "misplaced", "sure_misplaced")),
        *((name, "<f4") for name in ("area", "sure_area")),
        ("availability", "u1"),
        ("is_expected", "?"),  # by the assortment or the planogram
    ]
)
UNKNOWN = 0  # in place of a SKU's row id
VECTOR_TYPE = "<f2"
FOLDER = "scans"
MAX_SERIAL = 10**18 - 1


def sort_key_of(taken_at: datetime, serial: int) -> str:
    """Return the `sort_key` for a time in UTC. `serial`, which is the scan's row id, breaks ties."""
    return f"{taken_at:%Y%m%d%H%M%S%f}{serial:018}"


def serial_of(sort_key: str) -> int:
    """Return the row id of the scan that has this `sort_key`."""
    return int(sort_key[-18:])


def _photos_in_use(session: Session, files: FileStore) -> Iterable[tuple[str, str | None]]:
    query = select(PhotoRow.file, ScanRow.id, ScanRow.expiring).join(ScanRow).where(PhotoRow.file.is_not(None))
    rows = session.execute(query.execution_options(yield_per=10_000))
    return ((str(file), None if expiring else SCAN_IDS.show(scan)) for file, scan, expiring in rows)


SUBJECT = Subject(
    tables=[ScanRow, SnapshotRow, PhotoRow, ItemRow, ItemEmbeddingRow, SummaryRow, StaleSummariesRow],
    files=[FileKind(folder=f"{FOLDER}/[0-9a-f]{{2}}", in_use=_photos_in_use)],
    user_data={"scans": select(ScanRow.id)},
)
