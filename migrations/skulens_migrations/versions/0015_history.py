"""The catalogue's history, aliases and dates; receipts; proposals for review; and keys that expire."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table in ("skus", "sku_references"):
        for column in ("active_from", "active_until"):
            op.add_column(table, sa.Column(column, sa.DateTime))
            _create_sparse_index(table, column)
    op.create_table(
        "sku_aliases",
        sa.Column("id", _INT, nullable=False, autoincrement=False),
        sa.Column("code", sa.Text),
        sa.Column("sku_id", _INT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sku_aliases"),
        sa.UniqueConstraint("code", name="uq_sku_aliases_code"),
        sa.ForeignKeyConstraint(["sku_id"], ["skus.id"], name="fk_sku_aliases_sku_id", ondelete="CASCADE"),
        sa.Index("ix_sku_aliases_sku_id", "sku_id"),
    )
    op.create_table(
        "changes",
        *(sa.Column(name, _INT, nullable=False) for name in ("id", "size")),
        *(sa.Column(name, _INT) for name in ("job", "sku_id", "assortment_id", "undoes")),
        *(sa.Column(name, sa.Text) for name in ("key", "sku", "assortment")),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_changes"),
        *(sa.Index(f"ix_changes_{column}", column) for column in ("key", "job", "sku", "sku_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "change_deltas",
        *(sa.Column(name, _INT, nullable=False) for name in ("change_id", "number")),
        *(sa.Column(name, _INT) for name in ("sku_id", "moved_to")),
        sa.Column("of_table", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("sha256", "before", "after")),
        sa.PrimaryKeyConstraint("change_id", "number", name="pk_change_deltas"),
        sa.ForeignKeyConstraint(["change_id"], ["changes.id"], name="fk_change_deltas_change_id", ondelete="CASCADE"),
        sa.Index("ix_change_deltas_sku_id", "sku_id"),
    )
    for column in ("undoes", "assortment_id"):
        _create_sparse_index("changes", column)
    for column in ("moved_to", "sha256"):
        _create_sparse_index("change_deltas", column)
    op.create_table(
        "receipts",
        *(sa.Column(name, _INT, nullable=False) for name in ("owner", "status")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("scope", "key", "request_hash")),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("owner", "scope", "key", name="pk_receipts"),
    )
    op.create_table(
        "stale_summaries",
        *(sa.Column(name, _INT, nullable=False) for name in ("id", "below")),
        sa.Column("skus", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_stale_summaries"),
        sqlite_autoincrement=True,
    )
    op.add_column("keys", sa.Column("expires_at", sa.DateTime))
    for column in ("proposed_sku", "proposed_name", "proposed_by"):
        op.add_column("review_crops", sa.Column(column, sa.Text))
    op.add_column("review_crops", sa.Column("reference_id", _INT))
    op.add_column("review_crops", sa.Column("resolved_at", sa.DateTime))
    with op.batch_alter_table("shelves", table_kwargs={"sqlite_autoincrement": True}) as shelves:
        shelves.drop_constraint("fk_shelves_assortment_id", type_="foreignkey")


def _create_sparse_index(table: str, column: str) -> None:
    has_value = sa.text(f"{column} IS NOT NULL")
    op.create_index(f"ix_{table}_{column}", table, [column], sqlite_where=has_value, postgresql_where=has_value)
