"""The registry's tables, and the models' archives."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.storage.ownership import FileKind, Subject


class ModelRow(Table):
    """A model in the registry."""

    __tablename__ = "models"
    __table_args__ = NEVER_REUSE_IDS

    number: Mapped[int] = mapped_column("id", primary_key=True)
    id: Mapped[str] = mapped_column("model", unique=True)  # as the API and the embeddings name it
    name: Mapped[str]
    task: Mapped[str] = mapped_column(server_default="embedding")
    source: Mapped[str]
    origin: Mapped[dict[str, Any]]
    file: Mapped[str | None]  # its archive in the file store, unless it is built in
    trainable: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ActiveModelRow(Table):
    """The model that serves each task."""

    __tablename__ = "active_models"

    task: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    previous: Mapped[str | None]  # which may have been deleted since
    switches: Mapped[int]  # how often another model was activated


class ScoreRow(Table):
    """A model's accuracy on one dataset, by one protocol."""

    __tablename__ = "model_scores"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    model: Mapped[str] = mapped_column(ForeignKey(ModelRow.id, ondelete="CASCADE"), index=True)
    dataset: Mapped[str]
    exam: Mapped[str]
    protocol: Mapped[str]
    queries: Mapped[int]
    top1: Mapped[float]
    top5: Mapped[float]
    macro_f1: Mapped[float]
    created_at: Mapped[datetime] = mapped_column(default=now)


_ARCHIVES = select(ModelRow.file, ModelRow.id).where(ModelRow.file.is_not(None))

SUBJECT = Subject(
    tables=[ModelRow, ActiveModelRow, ScoreRow],
    files=[
        FileKind(folder=r"models/model_\d+\w?", in_use=lambda session, _: session.execute(_ARCHIVES), is_zip=True),
        # The built-in encoders, for API processes on other machines.
        FileKind(folder="encoders", name=r".+\.zip", is_zip=True),
    ],
    user_data={"models": _ARCHIVES},
)
