"""The tables of API keys and browser sessions."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now
from skulens.storage.ownership import Subject


class KeyRow(Table):
    __tablename__ = "keys"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    role: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    startup: Mapped[bool] = mapped_column(default=False)  # the one admin key that each start sets
    requests_per_minute: Mapped[int | None]
    crops_per_minute: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class SessionRow(Table):
    """A browser that is signed in."""

    __tablename__ = "sessions"

    sha256: Mapped[str] = mapped_column(primary_key=True)  # of its token
    key_sha256: Mapped[str] = mapped_column(index=True)  # not the key's id, which a new start-up key inherits
    created_at: Mapped[datetime] = mapped_column(default=now)


SUBJECT = Subject(tables=[KeyRow, SessionRow], user_data={"keys": select(KeyRow.id).where(~KeyRow.startup)})
