"""Mirroring the trainer's folder in the file store, so that any worker can resume a job that another has left."""

import json
import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skulens.jobs.context import Context, JobFailed, Report
from skulens.jobs.files import job_folder
from skulens.jobs.tables import JOB_IDS
from skulens_training import TrainingError
from skulens_training.engine.progress import Progress

log = logging.getLogger(__name__)

_SYNC_SECONDS = 1.0
_CANNOT_RESUME = ("unusable_checkpoint", "folder_in_use")


class RunMirror:
    """The trainer's output folder, and its copy in the file store."""

    def __init__(self, context: Context) -> None:
        self.folder = Path(JOB_IDS.show(context.claim.job))
        self._context = context
        self._saved = dict(context.job.saved)
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._synced_at = 0.0

    @contextmanager
    def syncing(self, report: Report) -> Iterator[Progress]:
        """Restore the folder, and yield a `progress` for the trainer that also saves the folder's changes.

        The trainer calls that between steps, when every file is whole.
        """

        def progress(stage: str, fraction: float) -> None:
            report(fraction, stage)
            if time.monotonic() - self._synced_at >= _SYNC_SECONDS:
                self._save_changes()

        try:
            self._restore()
            yield progress
        except TrainingError as error:
            if self._context.job.saved and error.code in _CANNOT_RESUME:
                raise self._discard_checkpoint() from error
            raise
        self._save_changes()

    def _restore(self) -> None:
        if self._saved:
            log.info("Resuming from what an earlier attempt saved.")
        for path, file in self._saved.items():
            try:
                self._context.files.copy_to(file, Path(path))
            except FileNotFoundError:
                raise self._discard_checkpoint() from None
        self._stamps = self._current_stamps()

    def _discard_checkpoint(self) -> JobFailed:
        """Forget what the job has saved, and return the error that says so."""
        self._context.claim.save({})
        detail = "What this job saved is damaged, or from another release. Retry it to start from the beginning."
        return JobFailed("unusable_checkpoint", detail)

    def _current_stamps(self) -> dict[Path, tuple[int, int]]:
        """Return the modification time and the size of each file in the folder that is not hidden."""
        files = (path for path in self.folder.rglob("*") if not any(part[0] == "." for part in path.parts))
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files if path.is_file()}

    def _save_changes(self) -> None:
        """Store the changed files under new names, record those in the job's row, and then delete the old copies."""
        files, stamps = self._context.files, self._current_stamps()
        if stamps != self._stamps:
            saved = {str(path): self._saved[str(path)] for path in stamps if stamps[path] == self._stamps.get(path)}
            changed = sorted((path for path in stamps if str(path) not in saved), key=stamps.__getitem__)
            for path in changed:
                saved[str(path)] = f"{job_folder(self._context.claim.job)}/saved/{uuid.uuid4().hex}"
                files.put_path(saved[str(path)], path)
            self._context.claim.save(saved)
            for outdated in set(self._saved.values()) - set(saved.values()):
                files.delete(outdated)
            self._saved, self._stamps = saved, stamps
            for path in changed:
                if path.name == "history.json":
                    self._report_epochs(path)
        self._synced_at = time.monotonic()

    def _report_epochs(self, history: Path) -> None:
        epochs = json.loads(history.read_bytes())
        self._context.claim.report_epochs(epochs)
        for last in epochs[-1:]:
            spread = f", spread {last['spread']:.3f}" if "spread" in last else ""  # only an encoder has one
            log.info("Epoch %s is done: loss %.4f%s, %.1f s.", last["epoch"], last["loss"], spread, last["seconds"])
