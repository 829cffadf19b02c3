from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Body(BaseModel):
    """A request body. A field that we do not know is refused: a misspelt one would otherwise be lost in silence."""

    model_config = ConfigDict(extra="forbid")


def omittable(description: str | None = None) -> Any:
    """A field that may be left out, and then reads as None, but that may not be sent as null."""
    return Field(None, description=description)
