"""Rates for each key, a version for each assortment, and a count of sweeps."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("assortments", sa.Column("version", _NUMBER, nullable=False, server_default="0"))
    op.add_column("catalogue", sa.Column("sweeps", _NUMBER, nullable=False, server_default="0"))
    op.add_column("keys", sa.Column("requests_per_minute", _NUMBER))
    op.add_column("keys", sa.Column("crops_per_minute", _NUMBER))
