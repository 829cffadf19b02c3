"""A task for each model, and tables of their own for the active models and the calibration and review settings."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("models", sa.Column("task", sa.Text, nullable=False, server_default="embedding"))
    op.create_table(
        "active_models",
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("switches", _INT, nullable=False),
        sa.PrimaryKeyConstraint("task", name="pk_active_models"),
    )
    calibration = op.create_table(
        "calibration_settings",
        sa.Column("id", _INT, nullable=False, autoincrement=False),
        sa.Column("precision", sa.Double, nullable=False),
        sa.Column("automatic", sa.Boolean, nullable=False),
        sa.Column("store_photos", sa.Text),
        sa.Column("fits", _INT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_calibration_settings"),
    )
    review = op.create_table(
        "review_settings",
        sa.Column("id", _INT, nullable=False, autoincrement=False),
        sa.Column("crop_limit", _INT, nullable=False),
        sa.Column("days", _INT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_review_settings"),
    )
    op.execute("INSERT INTO active_models SELECT 'embedding', model, switches FROM catalogue")
    op.execute('INSERT INTO calibration_settings SELECT id, "precision", automatic, store_photos, fits FROM catalogue')
    op.execute("INSERT INTO review_settings SELECT id, review_limit, review_days FROM catalogue")
    if op.get_bind().scalar(sa.text("SELECT id FROM catalogue")) is None:  # a new installation gets the defaults
        op.bulk_insert(calibration, [{"id": 1, "precision": 0.95, "automatic": True, "fits": 0}])
        op.bulk_insert(review, [{"id": 1, "crop_limit": 0, "days": 14}])
    with op.batch_alter_table("catalogue") as catalogue:
        for name in (
            "model",
            "switches",
            "fits",
            "precision",
            "automatic",
            "store_photos",
            "review_limit",
            "review_days",
        ):
            catalogue.drop_column(name)
