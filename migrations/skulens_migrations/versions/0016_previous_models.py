"""The model that each task had before its active one, and references whose SKU a person has confirmed."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("active_models", sa.Column("previous", sa.Text))
    op.add_column("sku_references", sa.Column("confirmed", sa.Boolean, nullable=False, server_default=sa.false()))
