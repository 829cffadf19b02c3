"""The doctor, which checks that the database, the file store and the index agree, and clears unused files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from sqlalchemy import exists, func, select, text
from sqlalchemy.orm import Session

from skulens.catalogue.dates import is_active
from skulens.catalogue.embeddings import read_embeddings
from skulens.catalogue.state import last_change, lock_catalogue
from skulens.catalogue.tables import REFERENCE_IDS, EmbeddingRow, ReferenceRow, SkuRow, SkuVersionRow
from skulens.core.database import Database, now, require_current
from skulens.core.problems import SetupError
from skulens.core.settings import Settings
from skulens.jobs.schemas import Queue
from skulens.jobs.tables import JOB_IDS, JobRow, LogRow
from skulens.maintenance.inventory import Inventory, file_kinds
from skulens.matching.ranker import as_score
from skulens.recipes.gpus import UNUSED_GPU
from skulens.recognition.pipeline import recognise_embeddings
from skulens.recognition.query import Context
from skulens.recognition.replica import Replica, read_versions
from skulens.registry.active import ModelSwitched, active_model
from skulens.registry.archive import REINSTALL
from skulens.server.gpus import gpu_warning
from skulens.storage import FileStore, open_store
from skulens.storage.store import StoredFile, hash_in
from skulens.vision.bundle import Bundle, BundleError, Task
from skulens.vision.detector import BUILT_IN_FOLDER, BUILT_IN_ID

_SETTLED = timedelta(days=1)  # a younger file may still get its row. Pictures are safe without this: see `_clear`
_SAMPLED_SKUS = 200
_BATCH_SIZE = 100


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The doctor's findings."""

    faults: list[str]
    files: int  # that are in use, and there
    unnamed: list[StoredFile]
    cleared: bool
    foreign: int  # files that skulens did not write. They are never touched
    warnings: list[str]  # about what works, but not as it should


def check_installation(
    settings: Settings, *, clear: bool, deep: bool, progress: Callable[[str, float], None]
) -> Diagnosis:
    """Check the installation. With `clear`, delete the files that nothing names; with `deep`, hash every picture.

    Nothing is cleared if there is a fault or the database is unused, as it may not be the one that belongs to the
    store.
    """
    files = open_store(settings)
    with closing(Database(settings.database)) as db:
        require_current(db)
        progress("Listing the files", 0)
        stored = {each.name: each for each in files.list_files()}
        progress("Checking the database", 0)
        with db.read() as session:
            inventory, warnings = Inventory(session, files), list(_gpu_warnings(session))
            faults, used = list(_database_faults(session)), bool(last_change(session))
        faults = faults or [*_index_faults(db), *_detector_faults(db)]
        for i, (name, owner) in enumerate(inventory.needed.items()):
            progress("Checking the files", i / len(inventory.needed))
            if name not in stored and not files.exists(name):
                faults.append(f"The file of {owner} is missing: {name}. Put it back from a backup, or delete {owner}.")
            elif deep and hash_in(name) and not files.is_intact(name):
                faults.append(f"The file of {owner} is damaged: {name}. Upload it again, or delete {owner}.")
        ours = [each for each in stored.values() if inventory.is_ours(each.name)]
        unused = [each for each in ours if each.name not in inventory]
        unnamed = [each for each in unused if inventory.is_picture(each.name) or each.written_at < now() - _SETTLED]
        cleared = clear and used and not faults
        if cleared:
            unnamed = list(_clear(db, files, unnamed))
    in_use, foreign = len(ours) - len(unused), len(stored) - len(ours)
    return Diagnosis(faults=faults, files=in_use, unnamed=unnamed, cleared=cleared, foreign=foreign, warnings=warnings)


def _gpu_warnings(session: Session) -> Iterator[str]:
    """Yield a sentence if this machine, or the worker of the last training job, cannot use its GPU."""
    last = session.scalar(select(func.max(JobRow.id)).where(JobRow.queue == Queue.GPU, JobRow.attempts > 0))
    said = select(LogRow.line).where(LogRow.job_id == last, LogRow.line.startswith(UNUSED_GPU))
    if line := session.scalar(said.limit(1)):
        yield f"The worker of {JOB_IDS.show(last or 0)} said: {line}"
    if warning := gpu_warning():
        yield warning


def _database_faults(session: Session) -> Iterator[str]:
    """Yield a sentence for each fault in the database itself, or in the rows that the index is built from."""
    if session.get_bind().dialect.name == "sqlite":
        verdict = session.scalar(text("PRAGMA quick_check(1)"))
        if verdict != "ok":
            yield f"The database file is damaged ({verdict}). Restore a backup."
            return
        for table in sorted(set(session.scalars(text("PRAGMA foreign_key_check")))):
            yield f"The table {table} has rows that belong to nothing. Restore a backup."
    if not last_change(session) and session.scalar(select(SkuRow.id).limit(1)) is None:
        return
    state = read_versions(session)
    own = EmbeddingRow.model == state.model
    length = func.length(EmbeddingRow.vector)
    common_length = session.scalar(select(length).where(own).group_by(length).order_by(func.count().desc()).limit(1))
    embedded = exists().where(EmbeddingRow.reference_id == ReferenceRow.id, own, length == common_length)
    for number in session.scalars(select(ReferenceRow.id).where(~embedded)):
        yield f"{REFERENCE_IDS.show(number)} has no sound embedding by {state.model}. Delete it, and add it again."
    announced = exists().where(SkuVersionRow.sku_id == SkuRow.id, SkuVersionRow.version.between(1, state.version))
    for code in session.scalars(select(SkuRow.code).where(~announced)):
        yield f"The SKU {code!r} is not announced to the index. Change it in any way, and it will be."


def _detector_faults(db: Database) -> Iterator[str]:
    """Yield a sentence if the built-in detector is active and damaged. Any other lies in the store, as a file."""
    if active_model(db, Task.DETECTION) == BUILT_IN_ID:
        try:
            Bundle.open(BUILT_IN_FOLDER)
        except BundleError as error:
            yield f"The active detector, {BUILT_IN_ID}, cannot be loaded. {error} {REINSTALL}"


def _index_faults(db: Database) -> Iterator[str]:
    """Build the index as an API process does, and yield a sentence for each sampled reference that it misses.

    A registered picture must be at no distance from itself.
    """
    with db.read() as session:
        shuffled = select(SkuRow.id).where(is_active()).order_by(func.random())
        sample = session.scalars(shuffled.limit(_SAMPLED_SKUS)).all()
        if not sample:
            return
        state = read_versions(session)
        ids, references = read_embeddings(session, state.model, skus=sample)
    _, rows = np.unique(references.skus, return_index=True)  # the first reference of each SKU
    if not len(rows):
        return
    replica = Replica(db, model=state.model, dimension=references.vectors.shape[1], switches=state.switches)
    for row in rows:
        try:
            context = Context(search=replica.search, matcher=replica.matcher, assortment=references.skus[[row]])
            (query,) = recognise_embeddings(references.vectors[[row]], context)
        except ModelSwitched:
            raise SetupError("Another model was activated meanwhile. Run this again.") from None
        found = any(as_score(candidate.logit) >= 0.999 for candidate in query.shortlist.candidates)
        if not found and _is_unchanged(db, int(references.skus[row]), state.version):
            yield f"The index does not find {REFERENCE_IDS.show(ids[row])} by itself. Delete it, and add it again."


def _is_unchanged(db: Database, sku: int, since: int) -> bool:
    with db.read() as session:
        return session.get_one(SkuVersionRow, sku).version <= since


def _clear(db: Database, files: FileStore, unnamed: Sequence[StoredFile]) -> Iterator[StoredFile]:
    """Delete the files that are still unused, and yield each.

    Edits are held off meanwhile. One that has stored a picture but not yet its row sees that `sweeps` has changed, and
    stores the picture again.
    """
    for start in range(0, len(unnamed), _BATCH_SIZE):
        batch = unnamed[start : start + _BATCH_SIZE]
        with db.write() as session:
            lock_catalogue(session).sweeps += 1
            hashes, in_use = [hash_in(each.name) for each in batch], set[str]()
            for column in (kind.picture_hashes for kind in file_kinds() if kind.picture_hashes is not None):
                in_use.update(session.scalars(select(column).where(column.in_(hashes))))
            batch = [each for each in batch if hash_in(each.name) not in in_use]
            for each in batch:
                files.delete(each.name)
        yield from batch
