"""The form that starts an import."""

from typing import Annotated

from fastapi import UploadFile
from pydantic import AfterValidator, Field

from skulens.catalogue.schemas import Kind
from skulens.core import limits
from skulens.core.text import Name, ShortLine
from skulens.imports.formats.headings import ASSIGNABLE, parse_columns
from skulens.imports.layout import Layout
from skulens.web.schemas import Body, optional_input


def _of_text(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise ValueError("must be an encoding's name, such as windows-1250") from None
    return encoding


def _assignments(columns: list[str]) -> list[str]:
    parse_columns(columns)
    return columns


class ImportForm(Body):
    file: UploadFile = Field(description="A ZIP, a CSV file or a workbook.")
    dry_run: bool = Field(False, description="Check everything, and change nothing.")
    kind: Kind = optional_input("For the pictures that do not say.")
    layout: Layout = Field(Layout.AUTO, description="Whether a picture's folder or its own name is its SKU.")
    encoding: Annotated[ShortLine, AfterValidator(_of_text)] = optional_input(
        "Of a CSV file that is neither Unicode nor Western European."
    )
    columns: Annotated[list[Name], AfterValidator(_assignments)] = Field(
        [],
        max_length=limits.IMPORT_COLUMNS,
        description=f"What a table's columns are, each as ROLE=HEADING. The roles are {', '.join(ASSIGNABLE)}.",
        examples=[["name=Varenavn"]],
    )
