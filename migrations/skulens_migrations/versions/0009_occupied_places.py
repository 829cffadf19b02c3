"""The places on a scan's photo that have no box, but are not empty."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("scan_photos", sa.Column("occupied", sa.JSON, nullable=False, server_default="[]"))
