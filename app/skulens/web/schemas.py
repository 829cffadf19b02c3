from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    """A request body. A field that we do not know is refused: a misspelt one would otherwise be lost in silence."""

    model_config = ConfigDict(extra="forbid")


def omittable(description: str | None = None) -> Any:
    """A field that may be left out, and then reads as None, but that may not be sent as null."""
    return Field(None, description=description)


def optional_input(description: str) -> Any:
    """An `omittable` field of a form. The empty example keeps the OpenAPI pages from sending "string" in it."""
    return Field(None, description=description, examples=[""])
