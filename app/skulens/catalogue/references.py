"""References: the pictures by which SKUs are recognised."""

import io
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue import skus
from skulens.catalogue.schemas import AddedReference, AddedReferences, Kind, ReferenceUpdate, SkuReplace
from skulens.catalogue.state import Edit, StaleBasis, editing, read_basis
from skulens.catalogue.tables import REFERENCE_IDS, VECTOR_TYPE, AppearanceRow, EmbeddingRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.problems import Conflict, Invalid
from skulens.core.text import printable
from skulens.matching.second_look.appearance import describe
from skulens.storage import FileStore, content_hash, picture_name
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.crops import Crop, looks_like_packshot, save_boxes
from skulens.vision.decoder import media_type
from skulens.web.uploads import Upload, image_problem

OnStored = Callable[[Edit, int, ReferenceRow, bool], None]


class Embedding(NamedTuple):
    """A picture's embedding as it is stored, whether the picture looks like a packshot, and its appearance."""

    model: str
    vector: bytes
    studio: bool
    appearance: bytes | None  # None for a stored picture that has none yet


class NewReference(NamedTuple):
    """A reference to add, whose file is in the store already."""

    sha256: str
    media_type: str
    filename: str
    kind: str | None
    group: str | None


def add_references(
    db: Database,
    files: FileStore,
    encoder_of: Callable[[str], Encoder],
    *,
    code: str,
    images: Sequence[Upload],
    name: str | None = None,
    kind: Kind | None = None,
    groups: Sequence[str | None] = (),
    on_stored: OnStored = lambda *_: None,
) -> AddedReferences:
    """Add all of `images` to a SKU, or none. With `name`, a missing SKU is created.

    Embedding and storing the pictures is slow, so it comes before the transaction, and other writes go on meanwhile.
    `on_stored` is called inside the transaction, with each image's index, its row, and whether the row is new.
    """
    groups = _broadcast_groups(groups, len(images))
    hashes = [content_hash(image.file) for image in images]
    pictures = dict(zip(hashes, images, strict=True))
    while True:
        with db.read() as session:
            basis = read_basis(session)
            _validate(session, code, name, pictures)
            embeddings = stored_embeddings(session, basis.model, pictures)
        missing = {sha256: image for sha256, image in pictures.items() if sha256 not in embeddings}
        if missing:
            embeddings |= _embed_uploads(basis.model, encoder_of(basis.model), missing)
        media_types = {sha256: media_type(image.file) for sha256, image in pictures.items()}
        for sha256, image in pictures.items():
            files.ensure(picture_name(sha256), image.file)

        with suppress(StaleBasis), editing(db, basis) as edit:
            existing = _validate(edit.session, code, name, pictures)
            sku = existing or skus.create_sku(edit, code=code, body=SkuReplace(name=name))
            edit.changed(sku)
            added = []
            for index, (sha256, image, group) in enumerate(zip(hashes, images, groups, strict=True)):
                new = NewReference(sha256, media_types[sha256], image.filename, kind, group)
                row, created = put_reference(edit, sku, new, embeddings[sha256])
                on_stored(edit, index, row, created)
                added.append(AddedReference(**dict(skus.show_reference(row, code)), created=created))
            return AddedReferences(references=added)


def put_reference(edit: Edit, sku: SkuRow, new: NewReference, embedding: Embedding) -> tuple[ReferenceRow, bool]:
    """Add a reference, or update the SKU's one with the same picture. Return its row, and whether it is new.

    The caller checks that there is room, and marks the SKU as changed.
    """
    row = existing = _find_by_picture(edit.session, sku, new.sha256)
    if row is None:
        row = ReferenceRow(sku_id=sku.id, sha256=new.sha256, media_type=new.media_type, studio=embedding.studio)
        row.filename = printable(new.filename)[: limits.NAME_LENGTH]
        edit.session.add(row)
    row.kind, row.group = new.kind or row.kind, new.group or row.group
    if existing is None:
        edit.session.flush()
        edit.session.add(EmbeddingRow(reference_id=row.id, model=embedding.model, vector=embedding.vector))
        if embedding.appearance:
            edit.session.add(AppearanceRow(reference_id=row.id, record=embedding.appearance))
    return row, existing is None


def read_picture(db: Database, files: FileStore, *, reference_id: str) -> tuple[bytes, str]:
    """Return a reference's file as it was uploaded, and its media type."""
    with db.read() as session:
        row = _require(session, reference_id)
    return files.read(picture_name(row.sha256)), row.media_type


def read_thumbnail(db: Database, files: FileStore, *, reference_id: str, size: int) -> bytes:
    """Return a reference's picture as a JPEG of at most `size` pixels a side."""
    content, _ = read_picture(db, files, reference_id=reference_id)
    try:
        return save_boxes(io.BytesIO(content), [None], max_side=size, lossless=False)[0]
    except ImageError as error:
        raise Invalid(error.code, f"The stored file of {reference_id} cannot be read. {error}") from error


def update_reference(db: Database, *, reference_id: str, body: ReferenceUpdate) -> None:
    """Change the fields that are given.

    A reference that is moved to a SKU which has the same picture already is merged into that one.
    """
    with editing(db) as edit:
        row = _require(edit.session, reference_id)
        source = edit.session.get_one(SkuRow, row.sku_id)
        target = skus.require_sku(edit.session, body.sku) if body.sku else source
        edit.changed(source, target)
        if target is not source:
            check_room(edit.session, target, [row.sha256])
            if duplicate := _find_by_picture(edit.session, target, row.sha256):
                edit.session.delete(row)
                row = duplicate
            row.sku_id = target.id
        for field, value in body.model_dump(exclude={"sku"}, exclude_unset=True).items():
            setattr(row, field, value)


def delete_reference(db: Database, *, reference_id: str) -> None:
    """Delete a reference. Its picture stays in the file store until the doctor clears it."""
    with editing(db) as edit:
        row = _require(edit.session, reference_id)
        edit.changed(edit.session.get_one(SkuRow, row.sku_id))
        edit.session.delete(row)


def _broadcast_groups(groups: Sequence[str | None], images: int) -> Sequence[str | None]:
    """Return a group for each image, from no value, one for all, or one for each."""
    if len(groups) <= 1:
        return [groups[0] if groups else None] * images
    if len(groups) != images:
        raise Invalid("invalid_request", f"group: give one value, or one for each of the {images} images.")
    return groups


def _validate(session: Session, code: str, name: str | None, hashes: Collection[str]) -> SkuRow | None:
    """Raise a `Problem` if the pictures cannot be added. Return the SKU, or None if it is to be created."""
    if name and skus.find_sku(session, code) is None:
        skus.check_room_for_skus(session)
        return None
    sku = skus.require_sku(session, code, remedy="Send a `name` as well, to create it.")
    check_room(session, sku, hashes)
    return sku


def check_room(session: Session, sku: SkuRow, hashes: Collection[str]) -> None:
    """Raise `Conflict` if these pictures would give a SKU too many references."""
    held = session.scalars(select(ReferenceRow.sha256).where(ReferenceRow.sku_id == sku.id))
    if len({*held, *hashes}) > limits.REFERENCES_PER_SKU:
        detail = f"A SKU holds at most {limits.REFERENCES_PER_SKU:,} references. Delete some of {sku.code!r} first."
        raise Conflict("too_many_references", detail)


def stored_embeddings(session: Session, model: str, hashes: Collection[str]) -> dict[str, Embedding]:
    """Return the embeddings that any SKU has of these files, by hash. They make a repeated import quick."""
    query = select(ReferenceRow.sha256, EmbeddingRow.vector, ReferenceRow.studio, AppearanceRow.record)
    query = query.select_from(ReferenceRow).join(EmbeddingRow).outerjoin(AppearanceRow)
    rows = session.execute(query.where(EmbeddingRow.model == model, ReferenceRow.sha256.in_(list(hashes))))
    return {sha256: Embedding(model, vector, studio, record) for sha256, vector, studio, record in rows}


def embeddings_of(model: str, encoder: Encoder, crops: Mapping[str, Crop]) -> dict[str, Embedding]:
    """Embed crops, and return their embeddings under the same keys."""
    vectors = encoder.embed(crops.values()).astype(VECTOR_TYPE)
    return {
        sha256: Embedding(model, vector.tobytes(), looks_like_packshot(crop), describe(crop))
        for (sha256, crop), vector in zip(crops.items(), vectors, strict=True)
    }


def _embed_uploads(model: str, encoder: Encoder, images: Mapping[str, Upload]) -> dict[str, Embedding]:
    """Decode and embed uploaded pictures. Raise a `Problem` for the first that is unusable."""
    crops = {}
    for sha256, image in images.items():  # all are decoded before any is encoded, so a refusal is quick
        try:
            crops[sha256] = read_crop(image.file, encoder.bundle.input_size)
        except ImageError as error:
            raise image_problem(image, error) from error
    return embeddings_of(model, encoder, crops)


def _find_by_picture(session: Session, sku: SkuRow, sha256: str) -> ReferenceRow | None:
    return session.scalar(select(ReferenceRow).where(ReferenceRow.sku_id == sku.id, ReferenceRow.sha256 == sha256))


def _require(session: Session, reference_id: str) -> ReferenceRow:
    if row := session.get(ReferenceRow, REFERENCE_IDS.parse(reference_id)):
        return row
    raise REFERENCE_IDS.not_found(reference_id)
