"""The methods of `client.imports` and `client.exports`."""

from collections.abc import Callable, Mapping
from typing import Literal

from skulens_client.files import File
from skulens_client.resources.base import Resource
from skulens_client.resources.catalogue import Kind
from skulens_client.results import Job
from skulens_client.waiting import JOB_SECONDS, Wait


class Imports(Resource):
    """Changes to many SKUs at once, from a file."""

    _ROUTE = "/v1/imports"

    def create(
        self,
        file: File,
        *,
        dry_run: bool = False,
        kind: Kind | None = None,
        layout: Literal["auto", "folders", "names"] = "auto",
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        wait: bool = True,
        timeout: float | None = JOB_SECONDS,
        progress: Callable[[Job], object] | None = None,
    ) -> Job:
        """Import a ZIP, a CSV file or a workbook, and wait for the job.

        An import that could use only a part of the file still succeeds, and lists the rest in `result["problems"]`.
        `columns` gives a table's headings their roles, as in `{"Varenavn": "name"}`.
        """
        assigned = [f"{role}={heading}" for heading, role in (columns or {}).items()]
        data = {"dry_run": dry_run, "kind": kind, "layout": layout, "encoding": encoding, "columns": assigned}
        waiting = Wait(self._connection, Job, timeout, progress)
        return waiting.start(self._ROUTE, wait=wait, data=data, files={"file": file}, idempotency_key=idempotency_key)

    def undo(
        self,
        job_id: str,
        *,
        wait: bool = True,
        timeout: float | None = JOB_SECONDS,
        progress: Callable[[Job], object] | None = None,
    ) -> Job:
        """Undo all that an import did, and wait for the job. What was changed since stays, in `result["kept"]`."""
        return Wait(self._connection, Job, timeout, progress).start(self._path(job_id, "undo"), wait=wait)


class Exports(Resource):
    """Copies of the whole catalogue."""

    _ROUTE = "/v1/exports"

    def create(
        self, *, wait: bool = True, timeout: float | None = JOB_SECONDS, progress: Callable[[Job], object] | None = None
    ) -> Job:
        """Export the catalogue, and wait for the job. `jobs.download(job.id, "export", target)` then saves the ZIP."""
        return Wait(self._connection, Job, timeout, progress).start(self._ROUTE, wait=wait)
