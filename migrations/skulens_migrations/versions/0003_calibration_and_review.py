"""Calibrations, and crops that wait for review."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def upgrade() -> None:
    added: list[tuple[str, str, Any, Any]] = [
        ("catalogue", "fits", _INT, "0"),
        ("catalogue", "precision", sa.Double, "0.95"),
        ("catalogue", "automatic", sa.Boolean, sa.true()),
        ("catalogue", "review_limit", _INT, "0"),
        ("catalogue", "review_days", _INT, "14"),
        ("sku_references", "studio", sa.Boolean, sa.false()),
    ]
    for table, name, kind, default in added:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("catalogue", sa.Column("store_photos", sa.Text))
    op.add_column("sku_references", sa.Column("crop_key", sa.Text))
    op.create_index("ix_sku_references_crop_key", "sku_references", ["crop_key"])
    op.create_table(
        "calibrations",
        *_required(model=sa.Text, version=_INT, level=sa.Text, matcher=sa.LargeBinary, findings=sa.JSON),
        *_required(sample=sa.LargeBinary, sample_size=_INT, created_at=sa.DateTime),
        sa.Column("sample_of", sa.Text),
        sa.PrimaryKeyConstraint("model", name="pk_calibrations"),
        sa.ForeignKeyConstraint(["model"], ["models.model"], name="fk_calibrations_model", ondelete="CASCADE"),
    )
    op.create_table(
        "review_crops",
        *_required(id=_INT, sha256=sa.Text, filename=sa.Text, photo_group=sa.Text, status=sa.Text, model=sa.Text),
        *_required(created_at=sa.DateTime, vector=sa.LargeBinary, image=sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_review_crops"),
        sa.UniqueConstraint("sha256", name="uq_review_crops_sha256"),
        sa.Index("ix_review_crops_created_at", "created_at"),
        sqlite_autoincrement=True,
    )
