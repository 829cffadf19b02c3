"""Browser sessions. A session stands in for a key, and ends when the key does."""

import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select

from skulens.core import limits
from skulens.core.database import Database, now
from skulens.keys.service import VALID_KEYS, as_caller, hashed
from skulens.keys.tables import KeyRow, SessionRow
from skulens.web.callers import Caller


def open_session(db: Database, caller: Caller) -> str:
    """Start a session, and return its token. Delete expired sessions, and this key's oldest ones past its limit."""
    token = secrets.token_urlsafe(32)
    with db.write() as session:
        key = session.get_one(KeyRow, caller.key).sha256
        own = select(SessionRow.sha256).where(SessionRow.key_sha256 == key).order_by(SessionRow.created_at.desc())
        surplus = own.offset(limits.SESSIONS_PER_KEY - 1)
        session.execute(delete(SessionRow).where(~_unexpired() | SessionRow.sha256.in_(surplus)))
        session.add(SessionRow(sha256=hashed(token), key_sha256=key))
    return token


def caller_by_session(db: Database, token: str) -> Caller | None:
    """Return the caller whose session has this token, or None if the session or its key has ended."""
    key = select(SessionRow.key_sha256).where(SessionRow.sha256 == hashed(token), _unexpired())
    return as_caller(db.first(VALID_KEYS.where(KeyRow.sha256 == key.scalar_subquery())))


def close_session(db: Database, token: str) -> None:
    """End a session."""
    with db.write() as session:
        session.execute(delete(SessionRow).where(SessionRow.sha256 == hashed(token)))


def _unexpired() -> ColumnElement[bool]:
    return SessionRow.created_at > now() - timedelta(hours=limits.SESSION_HOURS)
