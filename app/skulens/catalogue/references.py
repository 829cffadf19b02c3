"""References: the pictures by which SKUs are recognised."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue import skus
from skulens.catalogue.changes import Action, Change, Delta, Values, read_rows, read_rows_by, values_of
from skulens.catalogue.dates import require_order
from skulens.catalogue.edits import Author, Edit, editing
from skulens.catalogue.pictures import EncoderOf, embed_uploads
from skulens.catalogue.schemas import AddedReference, AddedReferences, ReferenceUpdate
from skulens.catalogue.state import StaleBasis, read_basis
from skulens.catalogue.tables import CHANGE_IDS, REFERENCE_IDS, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database, Table, now
from skulens.core.problems import Conflict, Invalid
from skulens.core.text import printable
from skulens.storage import FileStore, content_hash, picture_name
from skulens.vision.decoder import media_type
from skulens.web.uploads import Upload


class Details(NamedTuple):
    """What is said of a picture beside its SKU. A field that is None leaves an existing reference's value."""

    kind: str | None = None
    group: str | None = None
    active_from: datetime | None = None
    active_until: datetime | None = None
    crop_key: str | None = None  # if it comes of feedback, which changes nothing of an existing reference


class NewReference(NamedTuple):
    """A reference to add, whose file is in the store already."""

    sha256: str
    media_type: str
    filename: str
    studio: bool
    details: Details


class Filed(NamedTuple):
    """The reference that a picture became, and whether its SKU did not have it before."""

    values: Values
    created: bool


OnStored = Callable[[Edit, Sequence[Filed], AddedReferences], object]


def add_references(
    db: Database,
    files: FileStore,
    encoder_of: EncoderOf,
    author: Author,
    *,
    code: str,
    name: str | None,
    images: Sequence[tuple[Upload, Details]],
    on_stored: OnStored,
) -> AddedReferences:
    """Add all of `images` to a SKU as one change, or none. With `name`, a missing SKU is created.

    Embedding and storing the pictures is slow, so it comes before the transaction, and other writes go on meanwhile.
    `on_stored` is called inside the transaction, with what each image became, and with the answer.
    """
    hashes = [content_hash(image.file) for image, _ in images]
    pictures = {sha256: image for sha256, (image, _) in zip(hashes, images, strict=True)}
    while True:
        with db.read() as session:
            basis = read_basis(session)
            _validate(session, code, name, pictures)
        embeddings = embed_uploads(db, basis.model, encoder_of, pictures)
        new = [
            NewReference(sha256, media_type(image.file), image.filename, embeddings[sha256].studio, details)
            for sha256, (image, details) in zip(hashes, images, strict=True)
        ]
        for sha256, image in pictures.items():
            files.ensure(picture_name(sha256), image.file)

        with suppress(StaleBasis), editing(db, author, basis) as edit:
            row = _validate(edit.session, code, name, pictures)
            sku: Values = values_of(row) if row else skus.new_sku(edit.new_ids(SkuRow)[0], code) | {"name": name}
            held = references_by_picture(edit.session, sku["id"], hashes)
            deltas, filed = plan_references(edit.new_ids, sku["id"], held, new)
            deltas += _corrected(edit.session, new, filed)
            if row:
                change = Change.to_sku(action_of(deltas), sku, deltas)
            else:
                change = Change.to_sku(Action.SKU_CREATED, sku, [Delta(SkuRow, None, sku), *deltas])
            made = [CHANGE_IDS.show(number) for number in edit.apply(change, embeddings=embeddings)]
            answer = show_filed(filed, sku["code"], *made)
            on_stored(edit, filed, answer)
            return answer


def plan_references(
    new_ids: Callable[[type[Table]], Sequence[int]],
    sku_id: int,
    held: Mapping[str, Values],
    new: Sequence[NewReference],
) -> tuple[list[Delta], list[Filed]]:
    """Return the deltas that give a SKU these pictures, and what each becomes. `held` has its references by picture.

    One that it has already is updated. Raises `Invalid` if a reference would end before it starts.
    """
    rows, created = dict(held), []
    for each in new:
        created.append(each.sha256 not in rows)
        if created[-1]:
            file = {"sha256": each.sha256, "media_type": each.media_type, "studio": each.studio, "created_at": now()}
            file |= {"filename": printable(each.filename)[: limits.NAME_LENGTH], "confirmed": False}
            rows[each.sha256] = {"id": new_ids(ReferenceRow)[0], "sku_id": sku_id, **file, **each.details._asdict()}
        elif not each.details.crop_key:
            given = {field: value for field, value in each.details._asdict().items() if value}
            rows[each.sha256] = rows[each.sha256] | given
        require_order(rows[each.sha256])
    deltas = [Delta(ReferenceRow, held.get(sha256), row) for sha256, row in rows.items() if row != held.get(sha256)]
    return deltas, [Filed(rows[each.sha256], is_new) for each, is_new in zip(new, created, strict=True)]


def action_of(deltas: Sequence[Delta]) -> Action:
    """Return what to call a change to the references of an existing SKU."""
    return Action.REFERENCE_ADDED if any(each.before is None for each in deltas) else Action.REFERENCE_CHANGED


def show_filed(filed: Sequence[Filed], code: str, change: str | None = None) -> AddedReferences:
    """Return the answer to a request that has filed pictures under the SKU `code`."""
    shown = [AddedReference(**dict(skus.show_reference(values, code)), created=created) for values, created in filed]
    return AddedReferences(references=shown, change=change)


def broadcast_groups(groups: Sequence[str | None], images: int) -> Sequence[str | None]:
    """Return a group for each image, from no value, one for all, or one for each."""
    if len(groups) <= 1:
        return [groups[0] if groups else None] * images
    if len(groups) != images:
        raise Invalid("invalid_request", f"group: give one value, or one for each of the {images} images.")
    return groups


def get_reference(db: Database, *, reference_id: str) -> ReferenceRow:
    """Return a reference's row, or raise `NotFound`."""
    with db.read() as session:
        return _require(session, reference_id)


def update_reference(db: Database, author: Author, *, reference_id: str, body: ReferenceUpdate) -> None:
    """Change the fields that are given.

    A reference that is moved to a SKU which has the same picture already is merged into that one.
    """
    with editing(db, author) as edit:
        session, deltas = edit.session, []
        row = values_of(_require(session, reference_id))
        target = skus.require_sku(session, body.sku) if body.sku else session.get_one(SkuRow, row["sku_id"])
        fields = body.model_dump(exclude={"sku"}, exclude_unset=True)
        if target.id != row["sku_id"]:
            fields.setdefault("confirmed", False)
            check_room(session, target.id, target.code, [row["sha256"]])
            for duplicate in references_by_picture(session, target.id, [row["sha256"]]).values():
                deltas, row = [Delta(ReferenceRow, row, None)], duplicate
        deltas.append(Delta.updating(ReferenceRow, row, sku_id=target.id, **fields))
        require_order(deltas[-1].values)
        edit.apply(Change.to_sku(Action.REFERENCE_CHANGED, values_of(target), deltas))


def delete_reference(db: Database, author: Author, *, reference_id: str) -> None:
    """Delete a reference. Its picture stays in the file store while history holds it, and until the doctor runs."""
    with editing(db, author) as edit:
        remove_reference(edit, _require(edit.session, reference_id))


def remove_reference(edit: Edit, row: ReferenceRow) -> None:
    """Delete a reference within an edit."""
    sku = values_of(edit.session.get_one(SkuRow, row.sku_id))
    edit.apply(Change.to_sku(Action.REFERENCE_DELETED, sku, [Delta(ReferenceRow, values_of(row), None)]))


def references_by_picture(session: Session, sku_id: int, hashes: Sequence[str]) -> dict[str, Values]:
    """Return the references that a SKU has of these pictures, by their hashes."""
    rows = read_rows_by(session, ReferenceRow.sha256, hashes, ReferenceRow.sku_id == sku_id)
    return {row["sha256"]: row for row in rows}


def check_room(session: Session, sku_id: int, code: str, hashes: Collection[str]) -> None:
    """Raise `Conflict` if these pictures would give a SKU too many references."""
    held = session.scalars(select(ReferenceRow.sha256).where(ReferenceRow.sku_id == sku_id))
    if len({*held, *hashes}) > limits.REFERENCES_PER_SKU:
        detail = f"A SKU holds at most {limits.REFERENCES_PER_SKU:,} references. Delete some of {code!r} first."
        raise Conflict("too_many_references", detail)


def _validate(session: Session, code: str, name: str | None, hashes: Collection[str]) -> SkuRow | None:
    """Raise a `Problem` if the pictures cannot be added. Return the SKU, or None if it is to be created."""
    if name and skus.find_sku(session, code) is None:
        skus.check_room_for_skus(session)
        return None
    sku = skus.require_sku(session, code, remedy="Send a `name` as well, to create it.")
    check_room(session, sku.id, sku.code, hashes)
    return sku


def _corrected(session: Session, new: Sequence[NewReference], filed: Sequence[Filed]) -> list[Delta]:
    """Return the deletions of what feedback corrects: every other reference of the same crop, or of the same file."""
    feedback = [each for each in new if each.details.crop_key]
    if not feedback:
        return []
    is_same_crop = ReferenceRow.crop_key.in_([each.details.crop_key for each in feedback])
    is_same_file = ReferenceRow.sha256.in_([each.sha256 for each in feedback])
    is_other = ReferenceRow.id.not_in([each.values["id"] for each in filed])
    others = read_rows(session, ReferenceRow, is_same_crop | is_same_file, is_other)
    return [Delta(ReferenceRow, row, None) for row in others]


def _require(session: Session, reference_id: str) -> ReferenceRow:
    if row := session.get(ReferenceRow, REFERENCE_IDS.parse(reference_id)):
        return row
    raise REFERENCE_IDS.not_found(reference_id)
