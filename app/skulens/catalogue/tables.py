"""The catalogue's tables, and the pictures that they name."""

from datetime import datetime

from sqlalchemy import Connection, ForeignKey, UniqueConstraint, delete, event, false, select
from sqlalchemy.orm import Mapped, mapped_column

from skulens.core.database import NEVER_REUSE_IDS, Table, now, sparse_index
from skulens.core.ids import Ids
from skulens.registry.tables import ModelRow
from skulens.storage.ownership import Subject, pictures

REFERENCE_IDS = Ids("ref", "reference")
CHANGE_IDS = Ids("chg", "change")


class CatalogueRow(Table):
    """The catalogue's counters. There is one row, and every edit locks it."""

    __tablename__ = "catalogue"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    version: Mapped[int]  # goes up by one in each write's own transaction
    matching_version: Mapped[int] = mapped_column(server_default="0")  # of the last write that a fit would notice
    sweeps: Mapped[int] = mapped_column(server_default="0")  # how often pictures that nothing named were cleared


class SkuVersionRow(Table):
    """The version at which each SKU last changed. It outlives the SKU, so that other processes learn of a deletion."""

    __tablename__ = "sku_changes"

    sku_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    version: Mapped[int] = mapped_column(index=True)


class Dated:
    """The columns of a row that is matched only from one time, until another, or both."""

    active_from: Mapped[datetime | None]
    active_until: Mapped[datetime | None]


DATES = ("active_from", "active_until")


class SkuRow(Dated, Table):
    """A product in the catalogue. Only an active one is matched."""

    __tablename__ = "skus"
    __table_args__ = (*(sparse_index("skus", column) for column in DATES), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    barcodes: Mapped[list[str]]
    labels: Mapped[dict[str, str]]
    active: Mapped[bool]
    search_text: Mapped[str]  # case-folded here, as SQLite folds only ASCII
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)


class AliasRow(Table):
    """A SKU that was merged into another. Scans and planograms still name it by its id, and follow this row."""

    __tablename__ = "sku_aliases"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # that it had as a SKU
    code: Mapped[str | None] = mapped_column(unique=True)  # None once it has been freed for another product
    sku_id: Mapped[int] = mapped_column(ForeignKey(SkuRow.id, ondelete="CASCADE"), index=True)


class ReferenceRow(Dated, Table):
    """A picture of a SKU. Its file is in the file store."""

    __tablename__ = "sku_references"
    __table_args__ = (
        UniqueConstraint("sku_id", "sha256"),
        *(sparse_index("sku_references", column) for column in DATES),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    sku_id: Mapped[int] = mapped_column(ForeignKey(SkuRow.id, ondelete="CASCADE"))
    sha256: Mapped[str] = mapped_column(index=True)  # its name in the file store
    media_type: Mapped[str]
    filename: Mapped[str]
    kind: Mapped[str | None]
    studio: Mapped[bool] = mapped_column(server_default=false())  # it looks like a packshot, whatever its kind
    confirmed: Mapped[bool] = mapped_column(server_default=false())  # a person has said that its SKU is right
    crop_key: Mapped[str | None] = mapped_column(index=True)  # of the looked-up crop, if it came of feedback
    group: Mapped[str | None] = mapped_column("photo_group")
    created_at: Mapped[datetime] = mapped_column(default=now)


class EmbeddingRow(Table):
    """One model's embedding of a reference."""

    __tablename__ = "embeddings"

    reference_id: Mapped[int] = mapped_column(ForeignKey(ReferenceRow.id, ondelete="CASCADE"), primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    vector: Mapped[bytes]  # of unit length, as VECTOR_TYPE


VECTOR_TYPE = "<f4"


class AppearanceRow(Table):
    """What the second look keeps of a reference. A calibration makes any that is missing."""

    __tablename__ = "appearances"

    reference_id: Mapped[int] = mapped_column(ForeignKey(ReferenceRow.id, ondelete="CASCADE"), primary_key=True)
    record: Mapped[bytes]  # as `skulens.matching.second_look.appearance` describes it


@event.listens_for(ModelRow, "before_delete")
def _delete_embeddings(_mapper: object, connection: Connection, model: ModelRow) -> None:
    """Delete a model's embeddings with it. A foreign key would do, but adding one makes SQLite copy every embedding."""
    connection.execute(select(CatalogueRow.id).with_for_update())  # takes turns with edits, which delete them too
    connection.execute(delete(EmbeddingRow).where(EmbeddingRow.model == model.id))


class AssortmentRow(Table):
    """A named set of SKUs."""

    __tablename__ = "assortments"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    version: Mapped[int] = mapped_column(server_default="0")  # the catalogue's, when it or its members last changed


class MemberRow(Table):
    """A SKU's place in an assortment."""

    __tablename__ = "assortment_skus"

    assortment_id: Mapped[int] = mapped_column(ForeignKey(AssortmentRow.id, ondelete="CASCADE"), primary_key=True)
    sku_id: Mapped[int] = mapped_column(ForeignKey(SkuRow.id, ondelete="CASCADE"), primary_key=True, index=True)


SUBJECT = Subject(
    tables=[
        CatalogueRow,
        SkuVersionRow,
        SkuRow,
        AliasRow,
        ReferenceRow,
        EmbeddingRow,
        AppearanceRow,
        AssortmentRow,
        MemberRow,
    ],
    files=[pictures(ReferenceRow.sha256, ReferenceRow.id, REFERENCE_IDS.show)],
    user_data={"SKUs": select(SkuRow.id), "assortments": select(AssortmentRow.id)},
)
