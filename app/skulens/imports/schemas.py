"""The form that starts an import."""

from typing import Annotated

from fastapi import UploadFile
from pydantic import AfterValidator, Field

from skulens.catalogue.schemas import Kind
from skulens.core.text import ShortLine
from skulens.imports.layout import Layout
from skulens.web.schemas import Body, optional_input


def _of_text(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise ValueError("must be an encoding's name, such as windows-1250") from None
    return encoding


class ImportForm(Body):
    file: UploadFile = Field(description="A ZIP, a CSV file or a workbook.")
    dry_run: bool = Field(False, description="Check everything, and change nothing.")
    kind: Kind = optional_input("For the pictures that do not say.")
    layout: Layout = Field(Layout.AUTO, description="Whether a picture's folder or its own name is its SKU.")
    encoding: Annotated[ShortLine, AfterValidator(_of_text)] = optional_input(
        "Of a CSV file that is neither Unicode nor Western European."
    )
