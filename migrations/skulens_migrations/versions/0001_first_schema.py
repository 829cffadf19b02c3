"""The catalogue, keys and jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _owner(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")


def _numbered(table: str, *parts: Any) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{table}")
    op.create_table(table, _required("id", _INT), *parts, key, sqlite_autoincrement=True)


def upgrade() -> None:
    op.create_table(
        "catalogue",
        _required("id", _INT, autoincrement=False),
        _required("version", _INT),
        _required("model", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_catalogue"),
    )
    op.create_table(
        "sku_changes",
        _required("sku_id", _INT, autoincrement=False),
        _required("version", _INT, index=True),
        sa.PrimaryKeyConstraint("sku_id", name="pk_sku_changes"),
    )
    _numbered(
        "skus",
        _required("code", sa.Text),
        _required("name", sa.Text),
        _required("barcodes", sa.JSON),
        _required("labels", sa.JSON),
        _required("active", sa.Boolean),
        _required("search_text", sa.Text),
        _required("created_at", sa.DateTime),
        _required("updated_at", sa.DateTime),
        sa.UniqueConstraint("code", name="uq_skus_code"),
    )
    _numbered(
        "sku_references",
        _required("sku_id", _INT),
        _required("sha256", sa.Text, index=True),
        _required("media_type", sa.Text),
        _required("filename", sa.Text),
        sa.Column("kind", sa.Text),
        sa.Column("photo_group", sa.Text),
        _required("created_at", sa.DateTime),
        _owner("sku_references", "sku_id", "skus"),
        sa.UniqueConstraint("sku_id", "sha256", name="uq_sku_references_sku_id_sha256"),
    )
    op.create_table(
        "embeddings",
        _required("reference_id", _INT),
        _required("model", sa.Text),
        _required("vector", sa.LargeBinary),
        _owner("embeddings", "reference_id", "sku_references"),
        sa.PrimaryKeyConstraint("reference_id", "model", name="pk_embeddings"),
    )
    _numbered("assortments", _required("name", sa.Text), sa.UniqueConstraint("name", name="uq_assortments_name"))
    op.create_table(
        "assortment_skus",
        _required("assortment_id", _INT),
        _required("sku_id", _INT, index=True),
        _owner("assortment_skus", "assortment_id", "assortments"),
        _owner("assortment_skus", "sku_id", "skus"),
        sa.PrimaryKeyConstraint("assortment_id", "sku_id", name="pk_assortment_skus"),
    )
    _numbered(
        "keys",
        _required("name", sa.Text),
        _required("role", sa.Text),
        _required("sha256", sa.Text),
        _required("startup", sa.Boolean),
        _required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
        sa.UniqueConstraint("sha256", name="uq_keys_sha256"),
    )
    _numbered(
        "jobs",
        _required("kind", sa.Text),
        sa.Column("subject", sa.Text),
        _required("parameters", sa.JSON),
        _required("state", sa.Text, index=True),
        _required("fraction", sa.Double),
        _required("message", sa.Text),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.JSON),
        _required("cancel_requested", sa.Boolean),
        _required("attempts", _INT),
        sa.Column("claim", sa.Text),
        sa.Column("lease_ends_at", sa.DateTime),
        _required("created_at", sa.DateTime),
        sa.Column("started_at", sa.DateTime),
        sa.Column("finished_at", sa.DateTime),
    )
