"""Listing and deleting models, and storing and comparing their scores."""

from collections.abc import Iterable, Iterator
from functools import partial
from shutil import rmtree
from tempfile import TemporaryFile

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from skulens.core import limits
from skulens.core.database import Database, count_rows
from skulens.core.paging import Page, paginate
from skulens.core.problems import Conflict, Invalid, NotFound
from skulens.core.settings import Settings
from skulens.jobs.files import model_folder
from skulens.jobs.submission import refuse_if_used
from skulens.registry.active import DRAFT, active_id, draft_for, previous_id
from skulens.registry.archive import locate, pack
from skulens.registry.builtin_models import BUILT_IN
from skulens.registry.comparisons import find_comparison
from skulens.registry.detector_scores import HELD_OUT, compare_detectors, score_of
from skulens.registry.schemas import Model, ModelQuery, Score, Source
from skulens.registry.tables import ActiveModelRow, ModelRow, ScoreRow
from skulens.storage import FileStore
from skulens.storage.store import CHUNK
from skulens.vision import Bundle
from skulens.vision.bundle import Task
from skulens.vision.detector import BUILT_IN_ID

_KINDS: dict[str, str] = {Task.EMBEDDING: "an encoder", Task.DETECTION: "a detector"}


def register_built_ins(session: Session) -> None:
    """Add a row for each built-in model that has none, and activate the built-in detector if no other is active."""
    built_in = partial(ModelRow, source=Source.BUILT_IN, trainable=True)
    for name, encoder in BUILT_IN.items():
        if find_model(session, name) is None:
            origin = {"encoder": name, "repository": encoder.repository, "revision": encoder.revision}
            session.add(built_in(id=name, name=name, origin=origin))
    if find_model(session, BUILT_IN_ID) is None:
        origin = {"trained_on": "drawn shelves"}
        session.add(built_in(id=BUILT_IN_ID, name=BUILT_IN_ID, task=Task.DETECTION, origin=origin))
    if not active_id(session, Task.DETECTION):
        session.add(ActiveModelRow(task=Task.DETECTION, model=BUILT_IN_ID, switches=0))


def list_models(db: Database, *, query: ModelQuery) -> Page[Model]:
    """Return a page of the models for one task, oldest first."""
    with db.read() as session:
        models = select(ModelRow).where(ModelRow.task == query.task)
        return paginate(session, models, query, by=ModelRow.number, show=partial(_show, session))


def get_model(db: Database, *, model_id: str) -> Model:
    """Return a model, or raise `NotFound`."""
    with db.read() as session:
        return _show(session, require_model(session, model_id))


def delete_model(db: Database, files: FileStore, settings: Settings, *, model_id: str) -> None:
    """Delete a model and its files. Raise `Conflict` if it is built in, active or used by a job."""
    files.check()  # or its archive would stay, with no row to name it
    with db.write(exclusive=True) as session:
        row = require_model(session, model_id)
        if row.file is None:
            raise Conflict("model_built_in", f"{model_id} is built in, and cannot be deleted.")
        refuse_if_used(session, model=model_id)
        if active_id(session, row.task) == model_id:  # no activation can be under way, as its job would use the model
            work = "answers the lookups" if row.task == Task.EMBEDDING else "finds the products in scans"
            raise Conflict("model_active", f"{model_id} {work}. Activate another model first.")
        if active_id(session, DRAFT) == model_id:
            raise Conflict("model_active", f"{model_id} is the draft encoder. Activate another as the draft first.")
        session.delete(row)
    files.delete_folder(model_folder(model_id))
    rmtree(locate(row, settings).folder, ignore_errors=True)


def stream_packed(bundle: Bundle) -> tuple[int, Iterator[bytes]]:
    """Pack a bundle that has no archive in the store. Return the ZIP's size, and its content in chunks."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(partial(file.read, CHUNK), b"")

    file = TemporaryFile()  # noqa: SIM115
    pack(bundle, file)
    return file.tell(), chunks()


def check_room(session: Session) -> None:
    """Raise `Conflict` if the registry is full."""
    if count_rows(session, select(ModelRow.number)) >= limits.MODELS:
        raise Conflict("too_many_models", f"There are {limits.MODELS:,} models already. Delete some first.")


def find_model(session: Session, model_id: str) -> ModelRow | None:
    """Return a model's row, or None."""
    return session.scalar(select(ModelRow).where(ModelRow.id == model_id))


def require_model(session: Session, model_id: str, *, task: Task | None = None) -> ModelRow:
    """Return a model's row. Raise a problem if there is none, or if it is for another task than `task`."""
    row = find_model(session, model_id)
    if row is None:
        raise NotFound("model_not_found", f"There is no model {model_id!r}. GET /v1/models lists them.")
    if task and task != row.task:
        kinds = f"This needs {_KINDS[task]}, and {model_id} is {_KINDS[row.task]}"
        raise Invalid("wrong_task", f"{kinds}. GET /v1/models?task={task} lists those that will do.")
    return row


def scores_of(session: Session, model_id: str) -> list[Score]:
    """Return a model's scores, newest first."""
    rows = session.scalars(select(ScoreRow).where(ScoreRow.model == model_id).order_by(ScoreRow.id.desc()))
    return [Score.from_row(row) for row in rows]


def add_scores(session: Session, model_id: str, scores: Iterable[Score]) -> None:
    """Store a model's scores, unless it has been deleted.

    Each replaces any of the same exam and protocol, and only the newest are kept.
    """
    if session.scalar(select(ModelRow.id).where(ModelRow.id == model_id).with_for_update()) is None:
        return
    own = ScoreRow.model == model_id
    for score in scores:
        session.execute(delete(ScoreRow).where(own, ScoreRow.exam == score.exam, ScoreRow.protocol == score.protocol))
        session.add(ScoreRow(model=model_id, **dict(score)))
    kept = select(ScoreRow.id).where(own).order_by(ScoreRow.id.desc()).limit(limits.SCORES_PER_MODEL)
    session.execute(delete(ScoreRow).where(own, ScoreRow.id.not_in(kept)))


def _show(session: Session, row: ModelRow) -> Model:
    active, scores = active_id(session, row.task), scores_of(session, row.id)
    comparison = None if row.id == active else find_comparison(scores, active, scores_of(session, active))
    is_rival = row.task == Task.DETECTION and active not in ("", row.id)
    return Model.from_row(
        row,
        active=row.id == active,
        previous=row.id == previous_id(session, row.task),
        draft=row.task == Task.EMBEDDING and row.id == draft_for(session, active),
        origin={name: value for name, value in row.origin.items() if name != HELD_OUT},
        scores=scores,
        comparison=comparison,
        detector_score=score_of(row),
        detector_comparison=compare_detectors(row, require_model(session, active)) if is_rival else None,
    )
