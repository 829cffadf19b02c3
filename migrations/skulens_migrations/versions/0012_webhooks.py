"""Webhooks, and their deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", _INT, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("url", "secret")),
        *(sa.Column(name, sa.Text) for name in ("old_secret", "disabled_reason")),
        *(sa.Column(name, sa.DateTime) for name in ("old_secret_ends_at", "throttled_until")),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "webhook_deliveries",
        *(sa.Column(name, _INT, nullable=False) for name in ("id", "webhook_id", "failures")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("message_id", "about", "state")),
        sa.Column("claim", sa.Text),
        sa.Column("created_at", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.DateTime) for name in ("next_attempt_at", "delivered_at")),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("attempts", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_webhook_deliveries"),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhooks.id"], name="fk_webhook_deliveries_webhook_id", ondelete="CASCADE"
        ),
        *(
            sa.Index(f"ix_webhook_deliveries_webhook_id_{'_'.join(columns)}", "webhook_id", *columns)
            for columns in (["id"], ["state", "id"], ["next_attempt_at"], ["about", "id"])
        ),
        sqlite_autoincrement=True,
    )
