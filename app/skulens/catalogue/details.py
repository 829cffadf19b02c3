"""SKUs' labels and barcodes, which an answer carries on request."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import select

from skulens.catalogue.tables import SkuRow
from skulens.core.database import Database, chunks

DETAILS_HELP = "Whether each SKU comes with its labels and barcodes."


class Detailed(BaseModel):
    """A part of an answer that names a SKU."""

    sku: str
    name: str
    labels: dict[str, str] | None = Field(None, exclude_if=lambda value: value is None, description="With `details`.")
    barcodes: list[str] | None = Field(None, exclude_if=lambda value: value is None, description="With `details`.")


def add_details(db: Database, parts: Sequence[Detailed]) -> None:
    """Give each part its SKU's labels and barcodes. Those of a deleted SKU are empty."""
    query, found = select(SkuRow.code, SkuRow.labels, SkuRow.barcodes), dict[str, tuple[dict[str, str], list[str]]]()
    with db.read() as session:
        for codes in chunks(list({part.sku for part in parts})):
            found |= {
                row.code: (row.labels, row.barcodes) for row in session.execute(query.where(SkuRow.code.in_(codes)))
            }
    for part in parts:
        part.labels, part.barcodes = found.get(part.sku, ({}, []))
