"""References' pictures: embedding those that are uploaded or stored, and reading one."""

import io
from collections.abc import Callable, Collection, Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.edits import Embedding
from skulens.catalogue.tables import VECTOR_TYPE, AppearanceRow, EmbeddingRow, ReferenceRow
from skulens.core.database import Database, chunks
from skulens.core.problems import Invalid
from skulens.matching.second_look.appearance import describe
from skulens.storage import FileStore, picture_name
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.crops import Crop, looks_like_packshot, save_boxes
from skulens.web.uploads import Upload, image_problem

EncoderOf = Callable[[str], Encoder]  # by the model's id

_BATCH_SIZE = 64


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


def embed_uploads(
    db: Database, model: str, encoder_of: EncoderOf, images: Mapping[str, Upload]
) -> dict[str, Embedding]:
    """Return the embeddings of pictures, which are given by their hashes. Raise a `Problem` for an unusable one."""
    with db.read() as session:
        embeddings = stored_embeddings(session, model, images)
    if images.keys() <= embeddings.keys():
        return embeddings
    encoder, crops = encoder_of(model), {}
    for sha256, image in images.items():  # all are decoded before any is encoded, so a refusal is quick
        try:
            if sha256 not in embeddings:
                crops[sha256] = read_crop(image.file, encoder.bundle.input_size)
        except ImageError as error:
            raise image_problem(image, error) from error
    return embeddings | embeddings_of(model, encoder, crops)


def embed_stored(
    db: Database, files: FileStore, model: str, encoder_of: EncoderOf, hashes: Collection[str]
) -> dict[str, Embedding]:
    """Return the embeddings of pictures in the file store. Raise `FileNotFoundError` if one is lost."""
    embeddings: dict[str, Embedding] = {}
    for batch in chunks(list(hashes), _BATCH_SIZE):
        with db.read() as session:
            embeddings |= stored_embeddings(session, model, batch)
        if missing := [sha256 for sha256 in batch if sha256 not in embeddings]:
            encoder = encoder_of(model)
            crops = {each: read_crop(files.read(picture_name(each)), encoder.bundle.input_size) for each in missing}
            embeddings |= embeddings_of(model, encoder, crops)
    return embeddings


def thumbnail_of(files: FileStore, sha256: str, size: int) -> bytes:
    """Return a stored picture as a JPEG of at most `size` pixels a side."""
    try:
        return save_boxes(io.BytesIO(files.read(picture_name(sha256))), [None], max_side=size, lossless=False)[0]
    except ImageError as error:
        raise Invalid(error.code, f"The stored picture cannot be read. {error}") from error
