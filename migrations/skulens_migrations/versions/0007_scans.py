"""Scans, with their photos and items."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _optional(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in columns.items()]


def _belongs(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "scans",
        *_required(id=_INT, owner=_INT, taken_at=sa.DateTime, sort_key=sa.Text, created_at=sa.DateTime),
        *_optional(idempotency_key=sa.Text, request_hash=sa.Text, store=sa.Text, shelf=sa.Text, assortment=sa.Text),
        *_optional(finished_at=sa.DateTime, confirmed_at=sa.DateTime, kept_since=sa.DateTime),
        *_required(state=sa.Text, fraction=sa.Double, message=sa.Text, attempts=_INT, expiring=sa.Boolean),
        *_optional(error=sa.JSON, claim=sa.Text, lease_ends_at=sa.DateTime, worker_seen_at=sa.DateTime),
        *_optional(model=sa.Text, detector=sa.Text, seconds=sa.JSON),
        *_required(flaws=sa.JSON, empty_catalogue=sa.Boolean, recognised_version=_INT, taught_version=_INT),
        sa.PrimaryKeyConstraint("id", name="pk_scans"),
        sa.UniqueConstraint("owner", "idempotency_key", name="uq_scans_owner_idempotency_key"),
        sa.UniqueConstraint("sort_key", name="uq_scans_sort_key"),
        sa.Index("ix_scans_owner_sort_key", "owner", "sort_key"),
        sa.Index("ix_scans_store_shelf_sort_key", "store", "shelf", "sort_key"),
        *(sa.Index(f"ix_scans_{name}", name) for name in ("state", "confirmed_at", "worker_seen_at", "kept_since")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "scan_snapshots",
        *_required(scan_id=_INT, names=sa.JSON, expected=sa.JSON, unrecognisable=sa.JSON),
        sa.PrimaryKeyConstraint("scan_id", name="pk_scan_snapshots"),
        _belongs("scan_snapshots", "scan_id", "scans"),
    )
    op.create_table(
        "scan_photos",
        *_required(scan_id=_INT, number=_INT, sha256=sa.Text, width=_INT, height=_INT),
        *_optional(file=sa.Text, boxes=sa.JSON),
        sa.PrimaryKeyConstraint("scan_id", "number", name="pk_scan_photos"),
        _belongs("scan_photos", "scan_id", "scans"),
    )
    op.create_table(
        "scan_items",
        *_required(id=_INT, scan_id=_INT, photo=_INT, box=sa.JSON, corrected=sa.Boolean),
        *_required(status=sa.Text, matches=sa.JSON),
        *_optional(sku_id=_INT, taught_box=sa.JSON, reference_id=_INT, idempotency_key=sa.Text, request_hash=sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_scan_items"),
        _belongs("scan_items", "scan_id", "scans"),
        sa.Index("ix_scan_items_scan_id", "scan_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "scan_embeddings",
        *_required(item_id=_INT, model=sa.Text, vector=sa.LargeBinary),
        sa.PrimaryKeyConstraint("item_id", name="pk_scan_embeddings"),
        _belongs("scan_embeddings", "item_id", "scan_items"),
    )
