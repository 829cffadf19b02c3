"""Creating, checking, limiting and revoking API keys."""

import hashlib
import secrets
from typing import Any

from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, UtcTime, count_rows, now
from skulens.core.ids import Ids
from skulens.core.paging import Page, Paging, paginate
from skulens.core.problems import Conflict, SetupError
from skulens.keys.schemas import Key, KeyCreate, NewKey, Rates
from skulens.keys.tables import KeyRow
from skulens.receipts.service import Receipt, delete_receipts
from skulens.web.callers import Caller, Role

KEY_IDS = Ids("key", "key")

# Read at each request, so a key that is revoked or expires stops working at once in every process.
_IS_UNEXPIRED = KeyRow.expires_at.is_(None) | (KeyRow.expires_at > bindparam("now", callable_=now, type_=UtcTime()))
VALID_KEYS = select(KeyRow.__table__).where(KeyRow.revoked_at.is_(None), _IS_UNEXPIRED)
_BY_HASH = VALID_KEYS.where(KeyRow.sha256 == bindparam("sha256"))


def new_secret() -> str:
    """Return a new random secret for a key."""
    return "skl_" + secrets.token_hex(24)


def caller_by_key(db: Database, secret: str) -> Caller | None:
    """Return the caller whose key has this secret, or None if the key is unknown, revoked or expired."""
    return as_caller(db.first(_BY_HASH, sha256=hashed(secret)))


def as_caller(row: Row[*tuple[Any, ...]] | None) -> Caller | None:
    """Return the caller for a row of `VALID_KEYS`, or None if there is no row."""
    return Caller(row.id, row.name, Role(row.role), row.requests_per_minute, row.crops_per_minute) if row else None


def create_key(db: Database, receipt: Receipt, *, body: KeyCreate) -> NewKey:
    """Create a key, and return it with its secret. Only the secret's hash is stored."""
    secret = new_secret()
    with db.write(exclusive=True) as session:
        if count_rows(session, VALID_KEYS) >= limits.KEYS:
            raise Conflict("too_many_keys", f"There are {limits.KEYS:,} keys already. Revoke some first.")
        row = KeyRow(**body.model_dump(), sha256=hashed(secret))
        session.add(row)
        session.flush()
        return receipt.keep(session, NewKey(**dict(_show(row)), key=secret))


def list_keys(db: Database, *, paging: Paging) -> Page[Key]:
    """Return a page of keys, oldest first."""
    with db.read() as session:
        return paginate(session, select(KeyRow), paging, by=KeyRow.id, show=_show)


def limit_key(db: Database, *, key_id: str, body: Rates) -> Key:
    """Change the rate limits or the expiry that `body` sets. Raise `Conflict` for the start-up key."""
    with db.write() as session:
        row = _require(session, key_id)
        if row.startup:
            raise Conflict("startup_key", "This key has no limits, so that an admin can always get in. Make another.")
        for name, value in body.model_dump(exclude_unset=True).items():
            setattr(row, name, value)
    return _show(row)


def revoke_key(db: Database, *, key_id: str) -> None:
    """Revoke a key, if it is not revoked already. Raise `Conflict` for the start-up key."""
    with db.write() as session:
        row = _require(session, key_id)
        if row.startup:
            raise Conflict(
                "startup_key",
                "This key is set at each start. To replace it, change SKULENS_ADMIN_KEY, or delete admin.key in the "
                "data folder, and restart.",
            )
        row.revoked_at = row.revoked_at or now()
        delete_receipts(session, row.id)


def set_startup_key(db: Database, *, secret: str) -> None:
    """Make `secret` the start-up admin key, in place of the one before."""
    with db.write(exclusive=True) as session:
        if session.scalar(select(KeyRow.id).where(KeyRow.sha256 == hashed(secret), ~KeyRow.startup)):
            raise SetupError("SKULENS_ADMIN_KEY holds a key that was made through the API. Give it one of its own.")
        row = session.scalar(select(KeyRow).where(KeyRow.startup))
        row = row or KeyRow(name="start-up admin", role=Role.ADMIN, startup=True)
        row.sha256 = hashed(secret)
        session.add(row)


def hashed(secret: str) -> str:
    """Return a secret's SHA-256. Secrets are long and random, so they need no slow, salted hash as passwords do."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _require(session: Session, key_id: str) -> KeyRow:
    if row := session.get(KeyRow, KEY_IDS.parse(key_id)):
        return row
    raise KEY_IDS.not_found(key_id)


def _show(row: KeyRow) -> Key:
    fields = {name: getattr(row, name) for name in Key.model_fields}
    return Key.model_validate(fields | {"id": KEY_IDS.show(row.id)})
