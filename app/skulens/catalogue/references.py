"""References: the pictures by which SKUs are recognised."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens import limits
from skulens.catalogue import skus
from skulens.catalogue.schemas import AddedReference, Kind, ReferenceUpdate, SkuReplace
from skulens.catalogue.skus import REFERENCE_IDS
from skulens.catalogue.state import Edit, editing, read_state
from skulens.catalogue.tables import VECTOR_TYPE, EmbeddingRow, ReferenceRow, SkuRow
from skulens.database import Database
from skulens.problems import Conflict, Invalid
from skulens.storage import FileStore, content_hash, picture_name
from skulens.text import printable
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.decode import media_type
from skulens.vision.preprocess import looks_like_packshot
from skulens.web.uploads import Upload, refusal_of


class _Embedded(NamedTuple):
    vector: bytes
    studio: bool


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
    then: Callable[[Edit, int, ReferenceRow, bool], None] = lambda *_: None,
) -> list[AddedReference]:
    """Add all of `images` or none. The slow part comes first, outside the transaction, so other writes go on.

    `then` is called inside it, with each image's place, its row, and whether that is new.
    """
    group_of_each = _one_for_each(groups, len(images))
    hashes = [content_hash(image.file) for image in images]
    pictures = dict(zip(hashes, images, strict=True))
    while True:
        with db.read() as session:
            model = read_state(session).model
            _check(session, code, name, pictures)
            vectors = _stored_vectors(session, model, pictures)
        if new := {sha256: image for sha256, image in pictures.items() if sha256 not in vectors}:
            vectors |= _embed(encoder_of(model), new)
        media_types = {sha256: media_type(image.file) for sha256, image in pictures.items()}
        for sha256, image in pictures.items():
            if not files.exists(picture_name(sha256)):
                files.put(picture_name(sha256), image.file)

        with editing(db) as edit:
            if edit.model != model:
                continue  # another was activated meanwhile
            session = edit.session
            sku = _check(session, code, name, pictures) or skus.create_sku(edit, code=code, body=SkuReplace(name=name))
            edit.changed(sku)
            added: list[AddedReference] = []
            for sha256, image, group in zip(hashes, images, group_of_each, strict=True):
                row = _with_picture(session, sku, sha256)
                created = row is None
                if row is None:
                    filename = printable(image.filename)[: limits.NAME_LENGTH]
                    row = ReferenceRow(sku_id=sku.id, sha256=sha256, media_type=media_types[sha256], filename=filename)
                    row.studio = vectors[sha256].studio
                    session.add(row)
                    session.flush()
                    session.add(EmbeddingRow(reference_id=row.id, model=model, vector=vectors[sha256].vector))
                row.kind, row.group = kind or row.kind, group or row.group
                then(edit, len(added), row, created)
                added.append(AddedReference(**dict(skus.show_reference(row, code)), created=created))
            return added


def read_picture(db: Database, files: FileStore, *, reference_id: str) -> tuple[bytes, str]:
    """The file as it was uploaded, and its media type."""
    with db.read() as session:
        row = _require(session, reference_id)
    return files.read(picture_name(row.sha256)), row.media_type


def update_reference(db: Database, *, reference_id: str, body: ReferenceUpdate) -> None:
    """Moved to a SKU that has the same picture already, the reference is merged into that one."""
    with editing(db) as edit:
        session = edit.session
        row = _require(session, reference_id)
        edit.changed(session.get_one(SkuRow, row.sku_id))
        if body.sku and (target := skus.require_sku(session, body.sku)).id != row.sku_id:
            _check_room(session, target, [row.sha256])
            edit.changed(target)
            if twin := _with_picture(session, target, row.sha256):
                session.delete(row)
                row = twin
            row.sku_id = target.id
        for field, value in body.model_dump(exclude={"sku"}, exclude_unset=True).items():
            setattr(row, field, value)


def delete_reference(db: Database, *, reference_id: str) -> None:
    with editing(db) as edit:
        row = _require(edit.session, reference_id)
        edit.changed(edit.session.get_one(SkuRow, row.sku_id))
        edit.session.delete(row)


def _one_for_each(groups: Sequence[str | None], images: int) -> Sequence[str | None]:
    if len(groups) <= 1:
        return [groups[0] if groups else None] * images
    if len(groups) != images:
        raise Invalid("invalid_request", f"group: give one value, or one for each of the {images} images.")
    return groups


def _check(session: Session, code: str, name: str | None, hashes: Collection[str]) -> SkuRow | None:
    """Refuse what cannot be stored. Returns the SKU, or None if it is to be created."""
    if name and skus.find_sku(session, code) is None:
        skus.check_room_for_sku(session)
        return None
    sku = skus.require_sku(session, code, way_out="Send a `name` as well, to create it.")
    _check_room(session, sku, hashes)
    return sku


def _check_room(session: Session, sku: SkuRow, hashes: Collection[str]) -> None:
    held = session.scalars(select(ReferenceRow.sha256).where(ReferenceRow.sku_id == sku.id))
    if len({*held, *hashes}) > limits.REFERENCES_OF_A_SKU:
        detail = f"A SKU holds at most {limits.REFERENCES_OF_A_SKU:,} references. Delete some of {sku.code!r} first."
        raise Conflict("too_many_references", detail)


def _stored_vectors(session: Session, model: str, hashes: Collection[str]) -> dict[str, _Embedded]:
    """Embeddings of these very files, under any SKU: this is what makes a repeated import quick."""
    query = select(ReferenceRow.sha256, EmbeddingRow.vector, ReferenceRow.studio).join(EmbeddingRow)
    rows = session.execute(query.where(EmbeddingRow.model == model, ReferenceRow.sha256.in_(list(hashes))))
    return {sha256: _Embedded(vector, studio) for sha256, vector, studio in rows}


def _embed(encoder: Encoder, images: Mapping[str, Upload]) -> dict[str, _Embedded]:
    crops = []
    for image in images.values():  # all are decoded before any is encoded, so a refusal is quick
        try:
            crops.append(read_crop(image.file, encoder.bundle.input_size))
        except ImageError as error:
            raise refusal_of(image, error) from error
    vectors = encoder.embed(crops).astype(VECTOR_TYPE)
    return {
        sha256: _Embedded(vector.tobytes(), looks_like_packshot(crop))
        for sha256, vector, crop in zip(images, vectors, crops, strict=True)
    }


def _with_picture(session: Session, sku: SkuRow, sha256: str) -> ReferenceRow | None:
    return session.scalar(select(ReferenceRow).where(ReferenceRow.sku_id == sku.id, ReferenceRow.sha256 == sha256))


def _require(session: Session, reference_id: str) -> ReferenceRow:
    if row := session.get(ReferenceRow, REFERENCE_IDS.parse(reference_id)):
        return row
    raise REFERENCE_IDS.not_found(reference_id)
