"""The base classes of request bodies and responses, and helpers for optional fields."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from skulens.core import limits
from skulens.core.problems import TooLarge


class Body(BaseModel):
    """A request body. A field that we do not know is refused: a misspelt one would otherwise be lost in silence."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, given: Any) -> Any:
        """Refuse a body with too many fields at once, before each of them gets an error of its own."""
        if isinstance(given, dict) and len(given) > limits.FIELDS:
            raise TooLarge("request_too_large", f"The body has {len(given):,} fields; the limit is {limits.FIELDS}.")
        return given


class RowSchema(BaseModel):
    """The base class of responses that take most of their fields from a row."""

    @classmethod
    def from_row(cls, row: object, **given: Any) -> Self:
        """Return a response with the fields given, and each other field from the row's attribute of that name."""
        return cls(**{name: getattr(row, name) for name in cls.model_fields if name not in given}, **given)


def omittable(description: str | None = None) -> Any:
    """Return a field that reads as None if it is left out, but that may not be sent as null."""
    return Field(None, description=description)


def optional_input(description: str) -> Any:
    """Return an `omittable` field of a form. Its empty example keeps the OpenAPI pages from sending "string" in it."""
    return Field(None, description=description, examples=[""])
