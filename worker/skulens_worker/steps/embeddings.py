"""Giving every reference an embedding by one model, while the catalogue goes on changing."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Select, exists, insert, select
from sqlalchemy.orm import Session

from skulens.catalogue.state import lock_catalogue
from skulens.catalogue.tables import REFERENCE_IDS, VECTOR_TYPE, EmbeddingRow, ReferenceRow
from skulens.core.database import count_rows
from skulens.jobs.context import Context, JobFailed, Report
from skulens.storage import picture_name
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.crops import Crop
from skulens_worker.steps.prefetch import read_ahead

_PAGE = 256  # references in a transaction

References = Sequence[tuple[int, str]]  # each one's id, and its picture's SHA-256


class Embedder:
    """A writer of one model's missing embeddings. `done` counts the references that it has embedded."""

    def __init__(self, context: Context, model: str, encoder: Encoder) -> None:
        self._context = context
        self._model = model
        self._encoder = encoder
        self.done = 0

    def missing(self, session: Session, *, limit: int, after: int = 0) -> References:
        """Return up to `limit` references that have no embedding and an id above `after`, in order."""
        query = self._select_missing().where(ReferenceRow.id > after).order_by(ReferenceRow.id).limit(limit)
        return [(number, sha256) for number, sha256 in session.execute(query)]

    def fill(self, report: Report) -> None:
        """Embed the references that have no embedding, in one pass.

        Each page is committed by itself, so a job that is cut short loses a page at most.
        """
        with self._context.db.read() as session:
            total = count_rows(session, self._select_missing())
        after = done = 0
        while True:
            with self._context.db.read() as session:
                page = self.missing(session, limit=_PAGE, after=after)
            if not page:
                return
            total = max(total, done + len(page))  # references may have been added
            vectors = self._embed(self._reporting_crops(page, report, done, total))
            after, done = page[-1][0], done + len(page)
            with self._context.claim.writing() as session:
                lock_catalogue(session)
                self._store(session, page, vectors)

    def fill_locked(self, session: Session, references: References) -> None:
        """Embed and store the given references, in a transaction that has locked the catalogue."""
        self._store(session, references, self._embed(read_ahead(self._read, references)))

    def _select_missing(self) -> Select[int, str]:
        embedded = exists().where(EmbeddingRow.reference_id == ReferenceRow.id, EmbeddingRow.model == self._model)
        return select(ReferenceRow.id, ReferenceRow.sha256).where(~embedded)

    def _embed(self, crops: Iterator[Crop]) -> list[bytes]:
        return [vector.tobytes() for vector in self._encoder.embed(crops).astype(VECTOR_TYPE)]

    def _store(self, session: Session, references: References, vectors: list[bytes]) -> None:
        """Store the embeddings, except of a reference that was deleted meanwhile or that another job has embedded."""
        by_id = {number: vector for (number, _), vector in zip(references, vectors, strict=True)}
        remaining = session.scalars(self._select_missing().where(ReferenceRow.id.in_(by_id))).all()
        if rows := [{"reference_id": number, "model": self._model, "vector": by_id[number]} for number in remaining]:
            session.execute(insert(EmbeddingRow), rows)
        self.done += len(references)

    def _reporting_crops(self, page: References, report: Report, before: int, total: int) -> Iterator[Crop]:
        for done, crop in enumerate(read_ahead(self._read, page), before):
            report(done / total, f"Embedding the catalogue, {done:,} of {total:,} references")
            yield crop

    def _read(self, reference: tuple[int, str]) -> Crop:
        number, sha256 = reference
        try:
            return read_crop(self._context.files.read(picture_name(sha256)), self._encoder.bundle.input_size)
        except (FileNotFoundError, ImageError) as error:
            cause = str(error) if isinstance(error, ImageError) else "Its file is missing or damaged in the store."
            remedy = "Upload it again or delete the reference, and retry the job."
            raise JobFailed("picture_lost", f"{REFERENCE_IDS.show(number)} is unreadable. {cause} {remedy}") from error
