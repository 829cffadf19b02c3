"""The stored files that the database names."""

import json
import re
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.skus import REFERENCE_IDS
from skulens.catalogue.tables import ReferenceRow
from skulens.datasets.service import ADD_DATASET
from skulens.datasets.tables import DatasetRow
from skulens.imports.service import IMPORT
from skulens.jobs.schemas import State
from skulens.jobs.service import job_folder, model_folder, model_ids_of
from skulens.jobs.tables import JobRow
from skulens.registry.service import ADD_MODEL
from skulens.registry.tables import ModelRow
from skulens.storage import FileStore, picture_name

_PICTURE = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})")
_OURS = re.compile(
    r"([0-9a-f]{2}|weights|encoders)/\w{32}\.partial|uploads/\w{32}(\.partial)?|(jobs/|models/model_)\d+\w?/.+"
)
_WITHOUT_ROWS = re.compile(r"weights/weights_.+|encoders/.+\.zip")


def picture_in(name: str) -> str | None:
    """Its SHA-256, if the name is a picture's."""
    return found[2] if (found := _PICTURE.fullmatch(name)) else None


def is_ours(name: str) -> bool:
    """Whether skulens could have written it. The store may be shared with other things."""
    return bool(picture_in(name) or _OURS.fullmatch(name) or _WITHOUT_ROWS.fullmatch(name))


class Named:
    """`needed` are the files that must be there, each with whose it is. Those of jobs may be gone."""

    def __init__(self, session: Session, files: FileStore) -> None:
        pictures = session.execute(select(ReferenceRow.sha256, ReferenceRow.id).execution_options(yield_per=10_000))
        self.needed = {picture_name(sha256): REFERENCE_IDS.show(number) for sha256, number in pictures}
        self.needed |= {
            file: f"the dataset {name}" for file, name in session.execute(select(DatasetRow.file, DatasetRow.name))
        }
        self.needed |= {file: model for file, model in session.execute(select(ModelRow.file, ModelRow.id)) if file}
        self._of_jobs, self._folders = set[str](), set[str]()
        jobs = select(JobRow.id, JobRow.kind, JobRow.state, JobRow.upload, JobRow.outputs)
        for number, kind, state, upload, outputs in session.execute(jobs):
            # Another attempt may rewrite an output, until the job lists it.
            self._of_jobs.update(f"{job_folder(number)}/{output}" for output in outputs)
            if state == State.SUCCEEDED:
                continue
            self._folders.add(f"{job_folder(number)}/saved")
            self._folders.update(map(model_folder, model_ids_of(number)))
            if upload:
                self._of_jobs.add(upload)
            if upload and kind not in (ADD_DATASET, ADD_MODEL, IMPORT):  # then it lists the catalogue as it was
                with suppress(FileNotFoundError):
                    self._of_jobs.update(picture_name(json.loads(line)[0]) for line in files.read(upload).splitlines())

    def describe(self, name: str) -> str:
        return f"The file of {self.needed[name]}, {name}," if name in self.needed else f"The file {name}"

    def is_zip(self, name: str) -> bool:
        return name.endswith(".zip") or (name in self.needed and not picture_in(name))

    def __contains__(self, name: str) -> bool:
        in_a_folder = name.rpartition("/")[0] in self._folders and not name.endswith(".partial")
        return name in self.needed or name in self._of_jobs or in_a_folder or bool(_WITHOUT_ROWS.fullmatch(name))
