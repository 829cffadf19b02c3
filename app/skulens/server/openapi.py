"""The service's OpenAPI document, with the examples in `examples.yaml`."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml
from fastapi import FastAPI

from skulens.web.openapi import build_document


def serve_document(app: FastAPI) -> None:
    """Have an app serve the full document, which is built when it is first asked for."""

    @cache
    def document() -> dict[str, Any]:
        return build_document(app, yaml.safe_load(Path(__file__).with_name("examples.yaml").read_bytes()))

    app.openapi = document  # type: ignore[method-assign]
