"""The job kinds that import and export the catalogue."""

from pathlib import PureWindowsPath

from pydantic import Field

from skulens.core import limits
from skulens.core.archives import require_zip
from skulens.core.problems import Invalid
from skulens.core.text import printable
from skulens.imports.schemas import ImportForm
from skulens.jobs.kinds import JobFiles, JobKind, JobRequest
from skulens.jobs.schemas import Output
from skulens.storage import content_hash
from skulens.web.callers import Role


class Import(JobRequest):
    dry_run: bool
    kind: str | None
    layout: str
    encoding: str | None
    columns: list[str] = Field(default_factory=list)
    filename: str
    sha256: str

    @classmethod
    def from_form(cls, form: ImportForm) -> "Import":
        """Return the request for an upload. Raise a problem if it is empty, or a ZIP whose end is cut off."""
        file, name = form.file.file, printable(PureWindowsPath(form.file.filename or "").name)[-limits.CODE_LENGTH :]
        start = file.read(4)
        if not start:
            raise Invalid("nothing_imported", "The file is empty.")
        if start == b"PK\3\4" or name.lower().endswith(".zip"):
            require_zip(file)
        return cls(
            **form.model_dump(mode="json", exclude={"file"}), filename=name or "upload", sha256=content_hash(file)
        )


IMPORT = JobKind(
    name="import",
    request=Import,
    role=Role.OPERATOR,
    files=JobFiles(outputs=[Output.PROBLEMS, Output.CHANGES]),
    runner="skulens_worker.kinds.import_catalogue",
)
EXPORT_CATALOGUE = JobKind(
    name="export-catalogue",
    request=JobRequest,
    role=Role.OPERATOR,
    files=JobFiles(outputs=[Output.EXPORT]),
    runner="skulens_worker.kinds.export_catalogue",
)
