"""The tables of outcomes. They name SKUs without foreign keys, so that the record outlives them."""

from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import Table
from skulens.storage.ownership import Subject


class AnswerCountRow(Table):
    """The statuses of some answers: a scan's, or those that one process gave to lookups in a short while."""

    __tablename__ = "answer_counts"

    id: Mapped[int] = mapped_column(primary_key=True)
    week: Mapped[str] = mapped_column(index=True)  # its Monday in UTC, as an ISO date
    matched: Mapped[int]
    ambiguous: Mapped[int]
    unknown: Mapped[int]


class CheckedAnswerRow(Table):
    """An answer that a person has confirmed or corrected."""

    __tablename__ = "checked_answers"

    key: Mapped[str] = mapped_column(primary_key=True)  # of the crop or the item
    week: Mapped[str] = mapped_column(index=True)  # of the first check
    status: Mapped[str]  # these two are what had been answered before that
    answered_sku: Mapped[int]
    true_sku: Mapped[int | None]  # by the last check. None for a product that is not in the catalogue


SUBJECT = Subject(tables=[AnswerCountRow, CheckedAnswerRow])
