"""Changing many deliveries in short transactions, as a long one would hold up every other writer on SQLite."""

from sqlalchemy import ColumnElement, Delete, Update, select

from skulens.core.database import Database
from skulens.webhooks.tables import DeliveryRow

_BATCH_SIZE = 1_000


def apply_in_batches(db: Database, statement: Update | Delete, webhook: int, *conditions: ColumnElement[bool]) -> int:
    """Apply a statement to the deliveries of a webhook that meet the conditions, and return how many did."""
    chosen = select(DeliveryRow.id).where(DeliveryRow.webhook_id == webhook, *conditions).order_by(DeliveryRow.id)
    count = last = 0
    while True:
        with db.read() as session:
            batch = session.scalars(chosen.where(DeliveryRow.id > last).limit(_BATCH_SIZE)).all()
        if not batch:
            return count
        with db.write() as session:  # the conditions are checked again, as a sender may have come between
            count += session.connection().execute(statement.where(DeliveryRow.id.in_(batch), *conditions)).rowcount
        last = batch[-1]
