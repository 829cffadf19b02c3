"""Giving every reference an embedding by one model, while the catalogue goes on changing."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Select, exists, func, insert, select
from sqlalchemy.orm import Session

from skulens.catalogue.state import lock_catalogue
from skulens.catalogue.tables import REFERENCE_IDS, VECTOR_TYPE, EmbeddingRow, ReferenceRow
from skulens.jobs.context import Context, JobFailed, Report
from skulens.storage import picture_name
from skulens.vision import Encoder, ImageError, read_crop
from skulens.vision.crops import Crop
from skulens_worker.steps.prefetch import read_ahead

_PAGE = 256  # references in a transaction

References = Sequence[tuple[int, str]]  # each one's id, and its picture's SHA-256


class Embedder:
    def __init__(self, context: Context, model: str, encoder: Encoder) -> None:
        self._context = context
        self._model = model
        self._encoder = encoder
        self.done = 0

    def missing(self, session: Session, *, most: int, after: int = 0) -> References:
        query = self._lacking().where(ReferenceRow.id > after).order_by(ReferenceRow.id).limit(most)
        return [(number, sha256) for number, sha256 in session.execute(query)]

    def fill(self, report: Report) -> None:
        """One pass. What it has stored stays, so a job that is cut short loses a page at most."""
        with self._context.db.read() as session:
            total = session.execute(select(func.count()).select_from(self._lacking().subquery())).scalar_one()
        after, start = 0, self.done
        while True:
            with self._context.db.read() as session:
                if not (page := self.missing(session, most=_PAGE, after=after)):
                    return
            total, after = max(total, self.done - start + len(page)), page[-1][0]
            vectors = self._embed(self._counted(page, report, self.done - start, total))
            with self._context.claim.writing() as session:
                lock_catalogue(session)
                self._store(session, page, vectors)

    def fill_in(self, session: Session, references: References) -> None:
        """In a transaction that has locked the catalogue."""
        self._store(session, references, self._embed(self._crops(references)))

    def _lacking(self) -> Select[int, str]:
        embedded = exists().where(EmbeddingRow.reference_id == ReferenceRow.id, EmbeddingRow.model == self._model)
        return select(ReferenceRow.id, ReferenceRow.sha256).where(~embedded)

    def _embed(self, crops: Iterator[Crop]) -> list[bytes]:
        return [vector.tobytes() for vector in self._encoder.embed(crops).astype(VECTOR_TYPE)]

    def _store(self, session: Session, references: References, vectors: list[bytes]) -> None:
        """But not for one that was deleted meanwhile, or that another job has embedded."""
        by_id = {number: vector for (number, _), vector in zip(references, vectors, strict=True)}
        still = session.scalars(self._lacking().where(ReferenceRow.id.in_(by_id))).all()
        if rows := [{"reference_id": number, "model": self._model, "vector": by_id[number]} for number in still]:
            session.execute(insert(EmbeddingRow), rows)
        self.done += len(references)

    def _counted(self, page: References, report: Report, before: int, total: int) -> Iterator[Crop]:
        for done, crop in enumerate(self._crops(page), before):
            report(done / total, f"Embedding the catalogue, {done:,} of {total:,} references")
            yield crop

    def _crops(self, references: References) -> Iterator[Crop]:
        return read_ahead(lambda reference: self._read(*reference), references)

    def _read(self, number: int, sha256: str) -> Crop:
        try:
            return read_crop(self._context.files.read(picture_name(sha256)), self._encoder.bundle.input_size)
        except (FileNotFoundError, ImageError) as error:
            cause = str(error) if isinstance(error, ImageError) else "Its file is missing or damaged in the store."
            remedy = "Upload it again or delete the reference, and retry the job."
            raise JobFailed("picture_lost", f"{REFERENCE_IDS.show(number)} is unreadable. {cause} {remedy}") from error
