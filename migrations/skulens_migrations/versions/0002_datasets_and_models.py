"""Datasets, the model registry, and what jobs need to train."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_INT = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _create(table: str, columns: dict[str, Any], *rest: Any) -> None:
    required = (sa.Column(name, kind, nullable=False) for name, kind in {"id": _INT, **columns}.items())
    op.create_table(
        table, *required, *rest, sa.PrimaryKeyConstraint("id", name=f"pk_{table}"), sqlite_autoincrement=True
    )


def upgrade() -> None:
    op.add_column("catalogue", sa.Column("switches", _INT, nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("queue", sa.Text, nullable=False, server_default="cpu"))
    op.add_column("jobs", sa.Column("idempotency_key", sa.Text))
    op.add_column("jobs", sa.Column("upload", sa.Text))
    op.add_column("jobs", sa.Column("seconds_left", _INT))
    for name, empty in {"datasets": "{}", "models": "[]", "epochs": "[]", "saved": "{}", "outputs": "[]"}.items():
        op.add_column("jobs", sa.Column(name, sa.JSON, nullable=False, server_default=empty))
    op.create_index("ix_jobs_idempotency_key", "jobs", ["idempotency_key"], unique=True)
    op.create_index("ix_jobs_kind_subject", "jobs", ["kind", "subject"])
    _create(
        "job_log",
        {"job_id": _INT, "at": sa.DateTime, "line": sa.Text},
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_log_job_id", ondelete="CASCADE"),
        sa.Index("ix_job_log_job_id", "job_id"),
    )
    _create(
        "datasets",
        {"name": sa.Text, "file": sa.Text, "pictures": _INT, "skus": _INT, "audit": sa.JSON, "created_at": sa.DateTime},
        sa.UniqueConstraint("name", name="uq_datasets_name"),
    )
    _create(
        "models",
        dict.fromkeys(["model", "name", "source"], sa.Text)
        | {"origin": sa.JSON, "trainable": sa.Boolean, "created_at": sa.DateTime},
        sa.Column("file", sa.Text),
        sa.UniqueConstraint("model", name="uq_models_model"),
    )
    _create(
        "model_scores",
        dict.fromkeys(["model", "dataset", "exam", "protocol"], sa.Text)
        | dict.fromkeys(["top1", "top5", "macro_f1"], sa.Double)
        | {"queries": _INT, "created_at": sa.DateTime},
        sa.ForeignKeyConstraint(["model"], ["models.model"], name="fk_model_scores_model", ondelete="CASCADE"),
        sa.Index("ix_model_scores_model", "model"),
    )
