"""The references' appearances, what a calibration has seen, and the record of outcomes."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "appearances",
        sa.Column("reference_id", _INT, nullable=False),
        sa.Column("record", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("reference_id", name="pk_appearances"),
        sa.ForeignKeyConstraint(
            ["reference_id"], ["sku_references.id"], name="fk_appearances_reference_id", ondelete="CASCADE"
        ),
    )
    op.add_column("catalogue", sa.Column("matching_version", _INT, nullable=False, server_default="0"))
    op.execute("UPDATE catalogue SET matching_version = (SELECT coalesce(max(version), 0) FROM sku_changes)")
    op.add_column("calibration_settings", sa.Column("stranger_share", sa.Double))
    op.add_column("calibrations", sa.Column("stranger_share", sa.Double))
    op.add_column("calibrations", sa.Column("last_item", _INT))
    op.add_column("scans", sa.Column("stranger_share", sa.Double))
    op.add_column("scan_items", sa.Column("reason", sa.Text))
    op.add_column("review_crops", sa.Column("sku_id", _INT))
    op.create_table(
        "answer_counts",
        *(sa.Column(name, _INT, nullable=False) for name in ("id", "matched", "ambiguous", "unknown")),
        sa.Column("week", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_answer_counts"),
        sa.Index("ix_answer_counts_week", "week"),
    )
    op.create_table(
        "checked_answers",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("key", "week", "status")),
        sa.Column("answered_sku", _INT, nullable=False),
        sa.Column("true_sku", _INT),
        sa.PrimaryKeyConstraint("key", name="pk_checked_answers"),
        sa.Index("ix_checked_answers_week", "week"),
    )
