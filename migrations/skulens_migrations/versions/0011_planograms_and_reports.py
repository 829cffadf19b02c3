"""Planograms, stores' shelves, scans of several photos, and the summaries that reports read."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "planograms",
        *(sa.Column(name, _INT, nullable=False) for name in ("id", "version", "shelves", "facings")),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_planograms"),
        sa.UniqueConstraint("name", name="uq_planograms_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "shelves",
        sa.Column("id", _INT, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("key", "store", "shelf")),
        *(sa.Column(f"{name}_id", _INT) for name in ("planogram", "assortment")),
        sa.PrimaryKeyConstraint("id", name="pk_shelves"),
        sa.UniqueConstraint("key", name="uq_shelves_key"),
        *(
            sa.ForeignKeyConstraint([f"{name}_id"], [f"{name}s.id"], name=f"fk_shelves_{name}_id", ondelete="SET NULL")
            for name in ("planogram", "assortment")
        ),
        *(sa.Index(f"ix_shelves_{name}_id", f"{name}_id") for name in ("planogram", "assortment")),
        sqlite_autoincrement=True,
    )
    op.add_column("scans", sa.Column("planogram", sa.Text))
    op.add_column("scans", sa.Column("planogram_version", _INT))
    op.add_column("scan_snapshots", sa.Column("plan", sa.JSON))
    op.add_column("scan_photos", sa.Column("part", _INT, nullable=False, server_default="0"))
    op.add_column("scan_photos", sa.Column("homography", sa.JSON))
    numbers = ("scan_id", "day", "ok", "empty", "wrong", "unsure", "not_visible", "extra")
    op.create_table(
        "scan_summaries",
        *(sa.Column(name, _INT, nullable=False) for name in numbers),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("sort_key", "store_key", "shelf_key")),
        sa.Column("is_trusted", sa.Boolean, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("scan_id", name="pk_scan_summaries"),
        sa.ForeignKeyConstraint(["scan_id"], ["scans.id"], name="fk_scan_summaries_scan_id", ondelete="CASCADE"),
        sa.Index("ix_scan_summaries_day", "day"),
        sa.Index("ix_scan_summaries_store_key_shelf_key_sort_key", "store_key", "shelf_key", "sort_key"),
    )
