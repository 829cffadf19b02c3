"""One file a job kind. Each takes a `Context` and the job's parameters by name, and returns the job's result."""

from collections.abc import Callable
from typing import Any

from skulens.registry.loading import EXPORT
from skulens_worker.kinds import export

KINDS: dict[str, Callable[..., dict[str, Any]]] = {EXPORT: export.run}
