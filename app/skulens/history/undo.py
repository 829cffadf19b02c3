"""Undoing one change, or all the changes of a job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy.orm import Session

from skulens.catalogue.changes import Change
from skulens.catalogue.edits import Author, Edit, Embedding, begin_edit
from skulens.catalogue.pictures import EncoderOf, embed_stored
from skulens.catalogue.state import StaleBasis, read_basis
from skulens.catalogue.tables import CHANGE_IDS, ReferenceRow
from skulens.core.database import Database
from skulens.core.problems import Conflict
from skulens.history import schemas
from skulens.history.reversal import Reversal, independent_runs, plan_reversals
from skulens.history.service import find_undone, read_changes, read_page, require_change, show_changes
from skulens.history.tables import ChangeRow
from skulens.receipts.service import Receipt
from skulens.scans.merges import follow_merges, note_merges
from skulens.storage import FileStore

Writing = Callable[[], AbstractContextManager[Session]]  # opens a transaction


class Undoer(NamedTuple):
    """What an undo needs: a picture that it restores is embedded anew, by whichever encoder is active."""

    db: Database
    files: FileStore
    encoder_of: EncoderOf
    author: Author

    def undo_change(self, change_id: str, receipt: Receipt) -> schemas.Change:
        """Undo all of a change, and return the change that this makes. Raise `Conflict` if any part has to stay."""
        with self.db.read() as session:
            row = require_change(session, change_id)
            changes = read_changes(session, [row])
            _require_whole(session, row, *plan_reversals(session, changes))  # before any picture is embedded
        while True:
            with suppress(StaleBasis):
                begin, embeddings = self._prepare(changes)
                with self.db.write() as session:
                    edit, (reversal,) = begin(session), plan_reversals(session, changes)
                    _require_whole(session, require_change(session, change_id), reversal)
                    (undo_id,) = edit.apply(reversal.change, embeddings=embeddings)
                    note_merges(session, reversal.change)
                    answer = receipt.keep(session, *show_changes(session, [session.get_one(ChangeRow, undo_id)]))
                follow_merges(self.db)
                return answer

    def undo_job(self, job: int, writing: Writing) -> Iterator[Reversal]:
        """Undo a job's changes, newest first and many to a transaction, and yield what became of each.

        What has been undone is passed over, so an attempt that was cut short can be repeated.
        """
        earlier = ChangeRow.id > 0
        while True:
            with self.db.read() as session:
                changes = read_changes(session, read_page(session, ChangeRow.job == job, earlier, newest_first=True))
            if not changes:
                return
            for run in independent_runs(changes):
                yield from self._undo_run(run, writing)
            earlier = ChangeRow.id < min(changes)

    def _undo_run(self, changes: Mapping[int, Change], writing: Writing) -> Sequence[Reversal]:
        while True:
            with suppress(StaleBasis):
                begin, embeddings = self._prepare(changes)
                with writing() as session:
                    edit, reversals = begin(session), plan_reversals(session, changes)
                    edit.apply(*(each.change for each in reversals), embeddings=embeddings)
                return reversals

    def _prepare(self, changes: Mapping[int, Change]) -> tuple[Callable[[Session], Edit], dict[str, Embedding]]:
        """Embed the pictures that these changes deleted. Return how to begin the edit, and the embeddings."""
        with self.db.read() as session:
            basis = read_basis(session)
        deltas = (delta for change in changes.values() for delta in change.deltas)
        deleted = {delta.values["sha256"] for delta in deltas if delta.table is ReferenceRow and not delta.after}
        embeddings = embed_stored(self.db, self.files, basis.model, self.encoder_of, deleted)
        return partial(begin_edit, author=self.author, basis=basis), embeddings


def _require_whole(session: Session, row: ChangeRow, reversal: Reversal) -> None:
    """Raise `Conflict` unless a reversal undoes all of its change, and has anything to do."""
    name = CHANGE_IDS.show(row.id)
    if reversal.kept:
        more = f" There are {len(reversal.kept) - 3:,} more such causes." if reversal.kept[3:] else ""
        detail = f"Nothing was undone. {' '.join(reversal.kept[:3])}{more} Undo the later changes first."
        raise Conflict("changed_since", detail)
    if not reversal.change.deltas:
        undo = find_undone(session, [row.id]).get(row.id)
        cause = f"has been undone by {CHANGE_IDS.show(undo)}" if undo else "has left nothing that is still there"
        raise Conflict("nothing_to_undo", f"{name} {cause}.")
