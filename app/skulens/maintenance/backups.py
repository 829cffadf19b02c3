"""Backup and restore.

A backup is a folder. It holds the database as an SQLite file, whatever kind it is, and the stored files that it names.
"""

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
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from skulens.catalogue.tables import CatalogueRow, ReferenceRow, SkuRow
from skulens.core.archives import is_intact_zip
from skulens.core.database import Database, count_rows, migrate, now, require_current
from skulens.core.problems import SetupError, is_disk_full
from skulens.core.settings import Settings, sqlite_url
from skulens.keys.tables import KeyRow
from skulens.maintenance.inventory import Inventory
from skulens.maintenance.table_copy import copy_tables
from skulens.registry.service import register_built_ins
from skulens.registry.tables import ActiveModelRow
from skulens.server.subjects import SUBJECTS
from skulens.storage import FileStore, open_store
from skulens.storage.folder import FolderStore
from skulens.storage.store import hash_in
from skulens.vision.bundle import file_sha256

FORMAT = 1
MANIFEST, DATABASE, FILES = "backup.json", "catalogue.sqlite", "files"
_DRAFT = ".draft"  # the folder in which a backup is prepared


Progress = Callable[[str, float], None]
Hashes = dict[str, str]  # the SHA-256 of each file, by its name


class Contents(NamedTuple):
    """A summary of what a backup or a restore copied."""

    skus: int
    references: int
    files: int
    missing: list[str]  # files that the database names, and of which there was no good copy
    faults: list[str]  # a sentence for each file that was missing or damaged


def back_up(settings: Settings, folder: Path, progress: Progress) -> Contents:
    """Copy the database as of one moment, and the files that it names, into `folder`.

    An earlier backup there stays whole until this one is. Its files are checked and used again, and a good one is never
    replaced by a damaged one.
    """
    files, copies, draft = open_store(settings), FolderStore(folder / FILES), folder / _DRAFT
    with closing(Database(settings.database)) as db:
        require_current(db)
        files.check()
        if settings.storage_dir.resolve() in (folder.resolve(), *folder.resolve().parents):
            raise SetupError(f"{folder} is inside the file store. Choose a folder on another disk.")
        with _locked_folder(folder):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            progress("Copying the database", 0)
            manifest = {"format": FORMAT, "release": version("skulens"), "created_at": now().isoformat()}
            with _open_sqlite(draft / DATABASE) as copy:
                with db.read() as source, copy.write() as target:
                    copy_tables(source.connection(), target.connection())
                with copy.read() as session:
                    inventory, counts = Inventory(session, files), _counts(session)

            copies.create()
            hashes, faults = _update_files(files, folder, inventory, progress)
            sizes = {each.name: each.size for each in copies.list_files()}
            manifest |= {"database": file_sha256(draft / DATABASE), "files": {name: sizes[name] for name in hashes}}
            manifest["sha256"] = {name: sha256 for name, sha256 in hashes.items() if not hash_in(name)}
            _publish(folder, draft, manifest)
            for name in sizes:
                if name not in inventory:
                    copies.delete(name)
            shutil.rmtree(draft)
    return Contents(*counts, len(hashes), sorted(inventory.needed.keys() - hashes.keys()), sorted(faults))


def restore(settings: Settings, folder: Path, progress: Progress) -> Contents:
    """Fill an installation that holds nothing of its own from the backup in `folder`.

    The files come first, and then all rows or none. A damaged file is left out, and is listed in the result.
    """
    manifest, files = _read_manifest(folder), open_store(settings)
    settings.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    migrate(settings.database)
    files.create()
    restored = set[str]()

    def put(name: str) -> None:
        path = folder / FILES / name
        intact = _hash_if_intact(path, name, inventory, manifest["sha256"].get(name))
        if intact and path.stat().st_size == manifest["files"][name]:
            files.put_path(name, path)
            restored.add(name)

    with closing(Database(settings.database)) as db, TemporaryDirectory(dir=settings.data_dir) as scratch:
        with db.read() as session:
            _require_unused(session)
        progress("Reading the database", 0)
        stored = folder / _database_name(manifest)
        if not stored.is_file() or file_sha256(stored) != manifest["database"]:
            raise SetupError(f"{stored} is missing or damaged, so nothing was restored. Use another backup.")
        with _open_sqlite(Path(shutil.copyfile(stored, Path(scratch, DATABASE)))) as copy, copy.read() as source:
            inventory = Inventory(source, FolderStore(folder / FILES))
            listed = [name for name in manifest["files"] if name in inventory and ".." not in name]
            _for_each_file(put, listed, progress)
            progress("Writing the database", 1)
            with db.write(exclusive=True) as target:
                _replace_rows(source, target)
            lost = map(inventory.describe, sorted({*listed, *inventory.needed} - restored))
            faults = [f"{file} is missing or damaged in the backup, and was left out." for file in lost]
            return Contents(*_counts(source), len(restored), sorted(inventory.needed.keys() - restored), faults)


def _update_files(files: FileStore, folder: Path, inventory: Inventory, progress: Progress) -> tuple[Hashes, list[str]]:
    """Bring a backup's files up to date. Return the SHA-256 of each good copy, and what is wrong in the store."""
    copies = FolderStore(folder / FILES)
    hashes, recorded, faults = Hashes(), Hashes(), list[str]()
    with suppress(SetupError):
        recorded = _read_manifest(folder)["sha256"]
    stored = {each.name: each for each in files.list_files() if each.name in inventory}
    backed_up = {each.name: each for each in copies.list_files() if each.name in inventory}

    def update_copy(name: str) -> None:
        if sha256 := _hash_if_intact(folder / FILES / name, name, inventory, recorded.get(name)):
            hashes[name] = sha256
            original, copy = stored.get(name), backed_up.get(name)
            if original and copy and original.size == copy.size and original.written_at <= copy.written_at:
                return
        with TemporaryDirectory(dir=folder / _DRAFT) as temporary:
            with suppress(FileNotFoundError):
                files.lend(name, Path(temporary, "file"))
            if fresh := _hash_if_intact(Path(temporary, "file"), name, inventory, sha256 or recorded.get(name)):
                copies.put_path(name, Path(temporary, "file"))
                hashes[name] = fresh
            elif name in inventory.needed or files.exists(name):  # a job may delete its own files at any time
                outcome = "keeps its earlier, good copy" if sha256 else "has no good copy"
                faults.append(f"{inventory.describe(name)} is missing or damaged in the store. The backup {outcome}.")

    _for_each_file(update_copy, list({*stored, *backed_up, *inventory.needed}), progress)
    return hashes, faults


def _hash_if_intact(path: Path, name: str, inventory: Inventory, earlier: str | None) -> str | None:
    """Return the SHA-256 of the copy of `name` at `path`, or None if it is missing or damaged.

    A file is judged by the hash in its name, or a ZIP by its own checksums. Any other is written only once, so it must
    match the hash of an `earlier` copy.
    """
    if not path.is_file():
        return None
    sha256, expected = file_sha256(path), hash_in(name) or earlier
    if sha256 != expected and inventory.is_zip(name):
        return sha256 if is_intact_zip(path) else None
    return sha256 if expected in (None, sha256) else None


def _replace_rows(source: Session, target: Session) -> None:
    """Replace every row with the backup's. A running service keeps its admin key, and rebuilds its index."""
    target.execute(select(CatalogueRow.id).with_for_update())  # holds off edits
    switches = target.scalar(select(func.max(ActiveModelRow.switches)))
    _require_unused(target)
    admin = target.scalar(select(KeyRow.sha256).where(KeyRow.startup))
    copy_tables(source.connection(), target.connection())
    register_built_ins(target)  # which an earlier release's backup may lack
    if switches is not None:
        target.execute(update(ActiveModelRow).values(switches=ActiveModelRow.switches + switches + 1))
    if admin:
        target.execute(update(KeyRow).where(KeyRow.startup).values(sha256=admin))


def _require_unused(session: Session) -> None:
    """Raise `SetupError` if the installation holds anything that users have made."""
    queries = {name: query for subject in SUBJECTS for name, query in subject.user_data.items()}
    if found := [name for name, query in queries.items() if session.scalar(query.limit(1))]:
        remedy = "Restore into a new SKULENS_DATA_DIR or an empty database."
        raise SetupError(f"This installation has {' and '.join(found)}, which a restore would replace. {remedy}")


@contextmanager
def _locked_folder(folder: Path) -> Iterator[None]:
    """Reserve a folder for one backup during the block. Raise `SetupError` if it cannot be used or fills up.

    A marker file says that the folder is ours, even if its first backup was cut short.
    """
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
def _open_sqlite(path: Path) -> Iterator[Database]:
    """Open an SQLite file, after migrating it to this release's schema."""
    migrate(sqlite_url(path))
    with closing(Database(sqlite_url(path))) as db:
        yield db


def _publish(folder: Path, draft: Path, manifest: dict[str, Any]) -> None:
    """Move the draft's database and manifest into the backup, and delete the earlier database.

    The manifest names the database's file, so that one rename switches both.
    """
    store, name = FolderStore(folder), _database_name(manifest)
    (draft / DATABASE).replace(folder / name)
    (draft / MANIFEST).write_text(json.dumps(manifest), encoding="ascii")
    store.put_path(MANIFEST, draft / MANIFEST)
    for earlier in set(folder.glob(f"*-{DATABASE}")) - {folder / name}:
        earlier.unlink()


def _database_name(manifest: dict[str, Any]) -> str:
    return f"{manifest['database'][:12]}-{DATABASE}"


def _read_manifest(folder: Path) -> dict[str, Any]:
    """Return a backup's manifest. Raise `SetupError` if it is missing, damaged or of another format."""
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
        if manifest["format"] != FORMAT:
            found = manifest["format"]
            raise SetupError(f"{folder} has backup format {found}, and this release reads {FORMAT}. Upgrade.")
        files, hashes = dict(manifest["files"]), dict(manifest.get("sha256", {}))
        return manifest | {"database": str(manifest["database"]), "files": files, "sha256": hashes}
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise SetupError(f"{folder} is not a finished backup: it has no readable {MANIFEST}.") from error


def _for_each_file(work: Callable[[str], None], names: Sequence[str], progress: Progress) -> None:
    """Call `work` with each name in a pool of threads, and report the progress."""
    with ThreadPoolExecutor(16) as threads:
        for start in range(0, len(names), 256):
            progress("Copying files", start / len(names))
            list(threads.map(work, names[start : start + 256]))


def _counts(session: Session) -> tuple[int, int]:
    """Return the numbers of SKUs and of references."""
    return count_rows(session, select(SkuRow.id)), count_rows(session, select(ReferenceRow.id))
