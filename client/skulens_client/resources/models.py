"""The methods of `client.models`."""

import os
from collections.abc import Callable, Iterator
from typing import Literal

from skulens_client.files import File
from skulens_client.resources.base import Resource
from skulens_client.results import Job, Model
from skulens_client.waiting import JOB_SECONDS, Wait


class Models(Resource):
    """The encoders and the detectors."""

    _ROUTE = "/v1/models"

    def get(self, model_id: str) -> Model:
        """Return a model with its scores."""
        return Model.model_validate(self._connection.request("GET", self._path(model_id)))

    def list(self, task: Literal["embedding", "detection"] = "embedding") -> Iterator[Model]:
        """Yield the encoders, or the detectors."""
        return map(Model.model_validate, self._connection.paginate(self._ROUTE, {"task": task}))

    def activate(
        self,
        model_id: str,
        *,
        draft: bool = False,
        wait: bool = True,
        timeout: float | None = JOB_SECONDS,
        progress: Callable[[Job], object] | None = None,
    ) -> Job:
        """Switch to a model, or make an encoder the `draft` that scans ask first, and wait for the job."""
        waiting, query = Wait(self._connection, Job, timeout, progress), {"draft": True} if draft else None
        return waiting.start(self._path(model_id, "activate"), wait=wait, query=query)

    def upload(
        self,
        file: File,
        *,
        name: str | None = None,
        wait: bool = True,
        timeout: float | None = JOB_SECONDS,
        progress: Callable[[Job], object] | None = None,
    ) -> Job:
        """Register a model from its ZIP, and wait for the job, whose `result["model"]` is the model's id."""
        waiting = Wait(self._connection, Job, timeout, progress)
        return waiting.start(self._ROUTE, wait=wait, data={"name": name}, files={"file": file})

    def download(self, model_id: str, target: str | os.PathLike[str]) -> None:
        """Save a model as a ZIP, which another installation can take."""
        self._connection.download(self._path(model_id, "bundle"), target)

    def delete(self, model_id: str) -> None:
        """Delete a model that is neither active nor built in."""
        self._connection.request("DELETE", self._path(model_id))
