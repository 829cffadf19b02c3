"""A backup is a folder: the database as an SQLite file, whatever kind it is, and the stored files that it names."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skulens.catalogue.state import read_state
from skulens.catalogue.tables import AssortmentRow, CatalogueRow, ReferenceRow, SkuRow
from skulens.database import Database, migrate, now, require_current
from skulens.datasets.tables import DatasetRow
from skulens.jobs.schemas import State
from skulens.jobs.tables import JobRow
from skulens.keys.tables import KeyRow
from skulens.maintenance.copying import copy_tables
from skulens.maintenance.names import Named, picture_in
from skulens.problems import SetupError, is_disk_full
from skulens.registry.tables import ModelRow
from skulens.settings import Settings, sqlite_url
from skulens.storage import FileStore, open_store
from skulens.storage.folder import FolderStore
from skulens.vision.bundle import file_sha256

FORMAT = 1
MANIFEST, DATABASE, FILES = "backup.json", "catalogue.sqlite", "files"

Progress = Callable[[str, float], None]


class Contents(NamedTuple):
    skus: int
    references: int
    files: int
    missing: list[str]  # files that the database names, and the store did not have


def back_up(settings: Settings, folder: Path, progress: Progress) -> Contents:
    """As of one moment. An earlier backup in `folder` stays whole until this one is, and its files are used again."""
    files, copies, draft = open_store(settings), FolderStore(folder / FILES), folder / ".draft"
    with closing(Database(settings.database)) as db:
        require_current(db)
        files.check()
        if settings.storage_dir.resolve() in (folder.resolve(), *folder.resolve().parents):
            raise SetupError(f"{folder} is inside the file store. Choose a folder on another disk.")
        with _taken(folder):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            progress("Copying the database", 0)
            with _opened(draft / DATABASE) as copy:
                with db.read() as source, copy.write() as target:
                    copy_tables(source.connection(), target.connection())
                with copy.read() as session:
                    named, counts = Named(session, files), _counts(session)

            copies.create()
            held = {each.name: each.size for each in copies.everything()}
            wanted = {each.name: each.size for each in files.everything() if each.name in named}
            new = [name for name, size in wanted.items() if held.get(name) != size]
            _each(lambda name: _transfer(files, copies, name, draft), new, progress)
            held = {each.name: each.size for each in copies.everything()}
            kept = {name: size for name, size in held.items() if name in named}
            about = {"format": FORMAT, "release": version("skulens"), "created_at": now().isoformat()}
            about |= {"database": file_sha256(draft / DATABASE), "files": kept}
            _publish(folder, draft, about)
            for name in held.keys() - kept.keys():
                copies.delete(name)
            shutil.rmtree(draft)
    return Contents(*counts, len(kept), sorted(named.needed.keys() - kept.keys()))


def restore(settings: Settings, folder: Path, progress: Progress) -> Contents:
    """Into an installation that holds nothing of its own. The files come first, and then all rows or none."""
    about, files = _manifest(folder), open_store(settings)
    settings.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    migrate(settings.database)
    files.create()

    def put(name: str) -> None:
        path = folder / FILES / name
        sound = path.is_file() and path.stat().st_size == about["files"][name]
        if not sound or ((sha256 := picture_in(name)) and sha256 != file_sha256(path)):
            raise SetupError(f"{path} is missing or damaged, so nothing was restored. Use another backup.")
        files.put_path(name, path)

    with closing(Database(settings.database)) as db, TemporaryDirectory(dir=settings.data_dir) as scratch:
        with db.read() as session:
            _require_unused(session)
        progress("Reading the database", 0)
        if not (stored := folder / _database_name(about)).is_file() or file_sha256(stored) != about["database"]:
            raise SetupError(f"{stored} is missing or damaged, so nothing was restored. Use another backup.")
        with _opened(Path(shutil.copyfile(stored, Path(scratch, DATABASE)))) as copy, copy.read() as source:
            named = Named(source, FolderStore(folder / FILES))
            _each(put, [name for name in about["files"] if name in named and ".." not in name], progress)
            progress("Writing the database", 1)
            with db.write(alone=True) as target:
                _replace_rows(source, target)
            return Contents(*_counts(source), len(about["files"]), sorted(named.needed.keys() - about["files"].keys()))


def _replace_rows(source: Session, target: Session) -> None:
    """A service that is running here keeps its admin key, and builds its index anew."""
    switches = target.scalar(select(CatalogueRow.switches).with_for_update())
    _require_unused(target)
    admin = target.scalar(select(KeyRow.sha256).where(KeyRow.startup))
    copy_tables(source.connection(), target.connection())
    if switches is not None and target.scalar(select(CatalogueRow.id)):
        read_state(target).switches += switches + 1
    if admin and (row := target.scalar(select(KeyRow).where(KeyRow.startup))):
        row.sha256 = admin


def _require_unused(session: Session) -> None:
    own = {
        "SKUs": select(SkuRow.id),
        "assortments": select(AssortmentRow.id),
        "datasets": select(DatasetRow.id),
        "models": select(ModelRow.number).where(ModelRow.file.is_not(None)),
        "keys": select(KeyRow.id).where(~KeyRow.startup),
        "a running job": select(JobRow.id).where(JobRow.state == State.RUNNING),
    }
    if found := [name for name, query in own.items() if session.scalar(query.limit(1))]:
        way_out = "Restore into a new SKULENS_DATA_DIR or an empty database."
        raise SetupError(f"This installation has {' and '.join(found)}, which a restore would replace. {way_out}")


@contextmanager
def _taken(folder: Path) -> Iterator[None]:
    """A marker says that the folder is ours, even if its first backup was cut short."""
    marker = folder / ".skulens-backup"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not marker.exists() and any(folder.iterdir()):
            raise SetupError(f"{folder} holds other things than a backup. Give a new or an empty folder.")
        marker.touch()
    except OSError as error:
        raise SetupError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        with FileLock(f"{marker}.lock", timeout=0):
            yield
    except Timeout:
        raise SetupError(f"Another backup is being written to {folder}. Wait for it to end.") from None
    except Exception as error:
        if is_disk_full(error):
            raise SetupError(f"The disk of {folder} is full. Any earlier backup in it is still whole.") from error
        raise


@contextmanager
def _opened(path: Path) -> Iterator[Database]:
    """With this release's schema, whichever it had."""
    migrate(sqlite_url(path))
    with closing(Database(sqlite_url(path))) as db:
        yield db


def _publish(folder: Path, draft: Path, about: dict[str, Any]) -> None:
    """The manifest names the database's file, so that one rename switches both."""
    store, name = FolderStore(folder), _database_name(about)
    (draft / DATABASE).replace(folder / name)
    (draft / MANIFEST).write_text(json.dumps(about), encoding="ascii")
    store.put_path(MANIFEST, draft / MANIFEST)
    for earlier in set(folder.glob(f"*-{DATABASE}")) - {folder / name}:
        earlier.unlink()


def _database_name(about: dict[str, Any]) -> str:
    return f"{about['database'][:12]}-{DATABASE}"


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        about = dict(json.loads((folder / MANIFEST).read_bytes()))
        if about["format"] != FORMAT:
            raise SetupError(f"{folder} has backup format {about['format']}, and this release reads {FORMAT}. Upgrade.")
        return about | {"database": str(about["database"]), "files": dict(about["files"])}
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise SetupError(f"{folder} is not a finished backup: it has no readable {MANIFEST}.") from error


def _transfer(source: FileStore, target: FileStore, name: str, scratch: Path) -> None:
    with TemporaryDirectory(dir=scratch) as own, suppress(FileNotFoundError):  # it was deleted meanwhile
        source.lend(name, path := Path(own, "file"))
        target.put_path(name, path)


def _each(work: Callable[[str], None], names: Sequence[str], progress: Progress) -> None:
    with ThreadPoolExecutor(16) as threads:
        for start in range(0, len(names), 256):
            progress("Copying files", start / len(names))
            list(threads.map(work, names[start : start + 256]))


def _counts(session: Session) -> tuple[int, int]:
    skus, references = (session.execute(select(func.count(row.id))).scalar_one() for row in (SkuRow, ReferenceRow))
    return skus, references
