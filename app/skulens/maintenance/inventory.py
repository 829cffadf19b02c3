"""The stored files that an installation uses, as its subjects declare them."""

from sqlalchemy.orm import Session

from skulens.server.subjects import SUBJECTS
from skulens.storage import FileStore
from skulens.storage.ownership import FileKind


def file_kinds() -> list[FileKind]:
    """Return every kind of stored file that a subject declares."""
    return [kind for subject in SUBJECTS for kind in subject.files]


class Inventory:
    """The files in use at one moment. `name in inventory` says whether a file must be kept."""

    def __init__(self, session: Session, files: FileStore) -> None:
        self.needed: dict[str, str] = {}  # the files that must be there, each with what needs it
        self._optional, self._zips, self._kinds = set[str](), set[str](), file_kinds()
        for kind in self._kinds:
            for name, needed_by in kind.in_use(session, files) if kind.in_use else ():
                if needed_by:
                    self.needed[name] = needed_by
                else:
                    self._optional.add(name)
                if kind.is_zip:
                    self._zips.add(name)

    def __contains__(self, name: str) -> bool:
        in_a_folder = name.rpartition("/")[0] in self._optional and not name.endswith(".partial")
        return name in self.needed or name in self._optional or in_a_folder or bool(self._kinds_without_rows(name))

    def is_ours(self, name: str) -> bool:
        """Return whether skulens could have written a file, whole or in part. The store may hold other things too."""
        return any(kind.matches(name, or_partial=True) for kind in self._kinds)

    def is_picture(self, name: str) -> bool:
        """Return whether a file is a picture that is stored by its content."""
        return any(kind.picture_hashes is not None and kind.matches(name) for kind in self._kinds)

    def is_zip(self, name: str) -> bool:
        """Return whether a file is a ZIP that can be checked against its own checksums."""
        return name in self._zips or any(kind.is_zip for kind in self._kinds_without_rows(name))

    def describe(self, name: str) -> str:
        """Return the start of a sentence about a file, which says whose it is."""
        return f"The file of {self.needed[name]}, {name}," if name in self.needed else f"The file {name}"

    def _kinds_without_rows(self, name: str) -> list[FileKind]:
        return [kind for kind in self._kinds if kind.in_use is None and kind.matches(name)]
