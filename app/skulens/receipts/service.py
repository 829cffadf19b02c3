"""Keeping a request's answer in the transaction that does its work, and giving that answer again to a retry."""

import base64
import hashlib
import hmac
import json
import zlib
from dataclasses import dataclass, field
from typing import TypeVar

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.receipts.tables import ReceiptRow

Answer = TypeVar("Answer", bound=BaseModel)


class Replay(Exception):
    """The sign that a request has been answered before. It rolls back any transaction, and becomes the response."""

    def __init__(self, status: int, body: bytes) -> None:
        self.status, self.body = status, body


@dataclass(kw_only=True)
class Receipt:
    """One request's idempotency key. If the request has none, every method does nothing."""

    owner: int
    key: str | None
    request_hash: str
    status: int
    scope: str = ""  # keys of different scopes do not meet
    credential: str | None = field(default=None, repr=False)  # the caller's secret, if the answer is to be encrypted
    _kept: tuple[int, bytes] | None = None

    def replay(self, session: Session) -> None:
        """Raise `Replay` if the key has been answered, or `Invalid` if that was for another request."""
        row = self._find(session)
        if row is None:
            return
        try:
            if row.request_hash == self.request_hash:
                packed = _cipher(self.credential).decrypt(row.body) if self.credential else row.body
                raise Replay(row.status, zlib.decompress(packed))
        except InvalidToken:
            pass  # another session of the same API key, which must not learn the secret
        raise Invalid("idempotency_key_reused", "This Idempotency-Key was used for another request. Use a new key.")

    def keep(self, session: Session, answer: Answer, *, status: int | None = None) -> Answer:
        """Store the answer and return it, or do as `replay` does if a copy of the request has got there first.

        Call this last in the transaction that does the request's work, under a lock for which such a copy would wait.
        """
        if self.key:
            self.replay(session)
            self._kept = status or self.status, answer.model_dump_json(by_alias=True).encode()
            session.add(self._row(*self._kept))
        return answer

    def finish(self, db: Database, status: int, body: bytes) -> None:
        """Store the response that is about to be sent, if the route has kept none or has added to it since."""
        if self.key and self._kept != (status, body):
            with db.write(exclusive=True) as session:
                if self._kept or self._find(session) is None:
                    session.merge(self._row(status, body))

    def _find(self, session: Session) -> ReceiptRow | None:
        return session.get(ReceiptRow, (self.owner, self.scope, self.key)) if self.key else None

    def _row(self, status: int, body: bytes) -> ReceiptRow:
        packed = _cipher(self.credential).encrypt(zlib.compress(body)) if self.credential else zlib.compress(body)
        identity = {"owner": self.owner, "scope": self.scope, "key": self.key, "request_hash": self.request_hash}
        return ReceiptRow(**identity, status=status, body=packed)


def hash_request(*parts: object) -> str:
    """Return the hash by which a repeated request is told from another one with the same idempotency key."""
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()


def key_reused(made: str) -> Invalid:
    """Return the problem for an idempotency key that has made the thing with the id `made`, from another request."""
    return Invalid("idempotency_key_reused", f"This Idempotency-Key made {made}, from another request. Use a new key.")


def delete_receipts(session: Session, owner: int) -> None:
    """Delete the receipts of an API key that can send no retry any more."""
    session.execute(delete(ReceiptRow).where(ReceiptRow.owner == owner))


def _cipher(credential: str) -> Fernet:
    """Return a cipher whose key cannot be derived from the database, which holds only the credential's SHA-256."""
    return Fernet(base64.urlsafe_b64encode(hmac.digest(b"skulens receipt", credential.encode(), "sha256")))
