"""How a subject declares the tables and the stored files that it owns, for backups and the doctor."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Select, SQLColumnExpression, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from skulens.core.database import Table
from skulens.storage.store import FileStore, picture_name

# Yields `(name, needed_by)` for each file in use. `needed_by` labels its row in messages, such as "ref_12", and is None
# for an optional file. An optional `name` may also be a folder, which stands for the files directly in it.
InUse = Callable[[Session, FileStore], Iterable[tuple[str, str | None]]]

_PARTIAL = r"|\w{32}\.partial"


@dataclass(frozen=True, kw_only=True)
class FileKind:
    """One kind of file in the store. Those in use are backed up, and the doctor clears the others.

    Write each file once. Unless it is a ZIP, a backup takes one that has changed for a damaged one.
    """

    folder: str  # this and `name` are regular expressions
    name: str = ".+"
    in_use: InUse | None = None  # None if no row names them, so that all are kept
    is_zip: bool = False  # a backup then checks each against its own checksums
    picture_hashes: SQLColumnExpression[str] | None = None  # see `pictures`

    def matches(self, path: str, *, or_partial: bool = False) -> bool:
        """Return whether a file is of this kind; or, with `or_partial`, is what a write of one left unfinished."""
        return bool(re.fullmatch(rf"{self.folder}/(?:{self.name}{_PARTIAL if or_partial else ''})", path))


@dataclass(frozen=True, kw_only=True)
class Subject:
    """All that one part of the service stores. `skulens.server.subjects` lists them."""

    tables: Sequence[type[Table]] = ()
    files: Sequence[FileKind] = ()
    # Queries for rows that users have made, by what to call them. A restore refuses to replace any.
    user_data: Mapping[str, Select[*tuple[Any, ...]]] = field(default_factory=dict)


def pictures(
    hashes: InstrumentedAttribute[Any], ids: InstrumentedAttribute[int], show: Callable[[int], str]
) -> FileKind:
    """Declare pictures that are stored by their content, for rows that hold their SHA-256 in the column `hashes`.

    Subjects share these files, and the doctor clears one as soon as no row names it. So write such a row in an edit
    that has checked its `Basis`: see `skulens.catalogue.state`. `show` makes a row's public id from the column `ids`.
    """

    def in_use(session: Session, files: FileStore) -> Iterable[tuple[str, str]]:
        rows = session.execute(select(hashes, ids).execution_options(yield_per=10_000))
        return ((picture_name(sha256), show(number)) for sha256, number in rows)

    return FileKind(folder="([0-9a-f]{2})", name=r"\1[0-9a-f]{62}", in_use=in_use, picture_hashes=hashes)
