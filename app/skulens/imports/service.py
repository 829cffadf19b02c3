from pathlib import PureWindowsPath

from skulens.core import limits
from skulens.core.archives import require_zip
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.core.text import printable
from skulens.imports.schemas import ImportForm
from skulens.jobs.schemas import Job
from skulens.jobs.submission import Order, submit, submit_with_file
from skulens.storage import FileStore, content_hash
from skulens.web.callers import Caller

IMPORT, EXPORT_CATALOGUE = "import", "export-catalogue"  # job kinds


def start_import(db: Database, files: FileStore, caller: Caller, form: ImportForm, *, key: str | None) -> Job:
    file, name = form.file.file, printable(PureWindowsPath(form.file.filename or "").name)[-limits.CODE_LENGTH :]
    if not (start := file.read(4)):
        raise Invalid("nothing_imported", "The file is empty.")
    if start == b"PK\3\4" or name.lower().endswith(".zip"):
        require_zip(file)
    parameters = form.model_dump(mode="json", exclude={"file"}) | {
        "filename": name or "upload",
        "sha256": content_hash(file),
    }
    return submit_with_file(
        db, files, Order(kind=IMPORT, parameters=parameters, idempotency_key=key, owner=caller.key), file
    )


def start_export(db: Database, caller: Caller, *, key: str | None) -> Job:
    return submit(db, Order(kind=EXPORT_CATALOGUE, parameters={}, idempotency_key=key, owner=caller.key))
