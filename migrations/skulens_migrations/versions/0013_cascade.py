"""The cascade of two encoders, an item's embedding by each, and what a running scan has found so far."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("calibration_settings", sa.Column("cascade", sa.Boolean, nullable=False, server_default=sa.true()))
    op.add_column("calibrations", sa.Column("draft_model", sa.Text))
    op.add_column("calibrations", sa.Column("draft_matcher", sa.LargeBinary))
    op.add_column("calibrations", sa.Column("cascade", sa.JSON))
    op.add_column("scans", sa.Column("draft_model", sa.Text))
    op.add_column("scans", sa.Column("preview", sa.JSON))
    with op.batch_alter_table("scan_embeddings") as table:
        table.drop_constraint("pk_scan_embeddings", type_="primary")
        table.create_primary_key("pk_scan_embeddings", ["item_id", "model"])
