"""Sessions, the owners of jobs, and an index for searching SKUs."""

from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ADD = "INSERT INTO sku_search (rowid, search_text) VALUES (new.id, new.search_text);"
_REMOVE = "INSERT INTO sku_search (sku_search, rowid, search_text) VALUES ('delete', old.id, old.search_text);"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("owner", sa.BigInteger().with_variant(sa.Integer(), "sqlite")))
    op.create_table(
        "sessions",
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("key_sha256", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("sha256", name="pk_sessions"),
        sa.Index("ix_sessions_key_sha256", "key_sha256"),
    )
    if op.get_bind().dialect.name == "sqlite":
        # A later revision that copies `skus` to alter it must make these triggers again.
        options = "content = skus, content_rowid = id, tokenize = 'trigram case_sensitive 1'"
        op.execute(f"CREATE VIRTUAL TABLE sku_search USING fts5(search_text, {options})")
        op.execute("INSERT INTO sku_search (sku_search) VALUES ('rebuild')")
        events = {"INSERT": _ADD, "DELETE": _REMOVE, "UPDATE OF search_text": _REMOVE + _ADD}
        for event, steps in events.items():
            op.execute(f"CREATE TRIGGER sku_search_{event[:6].lower()} AFTER {event} ON skus BEGIN {steps} END")
    else:
        with suppress(sa.exc.DBAPIError), op.get_bind().begin_nested():  # without the extension, searches scan
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            op.execute("CREATE INDEX sku_search ON skus USING gin (search_text gin_trgm_ops)")
