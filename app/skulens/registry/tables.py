from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now


class ModelRow(Table):
    __tablename__ = "models"
    __table_args__ = NEVER_REUSE_IDS

    number: Mapped[int] = mapped_column("id", primary_key=True)
    id: Mapped[str] = mapped_column("model", unique=True)  # as the API and the embeddings name it
    name: Mapped[str]
    source: Mapped[str]
    origin: Mapped[dict[str, Any]]
    file: Mapped[str | None]  # its archive in the file store, unless it is built in
    trainable: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ScoreRow(Table):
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
