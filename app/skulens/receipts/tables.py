"""The table of receipts."""

from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import Table
from skulens.storage.ownership import Subject


class ReceiptRow(Table):
    """The answer to a request with an idempotency key. It is kept until its API key is revoked."""

    __tablename__ = "receipts"

    owner: Mapped[int] = mapped_column(primary_key=True)  # the API key that sent the request
    scope: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request_hash: Mapped[str]
    status: Mapped[int]
    body: Mapped[bytes]  # compressed, and encrypted if it holds a secret


SUBJECT = Subject(tables=[ReceiptRow])
