"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

Id = Annotated[str, Argument(metavar="ID")]
Sku = Annotated[str, Argument(metavar="SKU")]
FolderOrZip = Annotated[Path, Argument(metavar="FOLDER_OR_ZIP", exists=True)]

Url = Annotated[str | None, Option(envvar="SKULENS_URL", help="The service.", show_default="the one on this machine")]
Key = Annotated[str | None, Option(envvar="SKULENS_KEY", help="An API key.", show_default="the saved admin key")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Wait = Annotated[bool, Option(help="Follow the job to its end. With --no-wait, print its id.")]
Target = Annotated[Path | None, Option("--out", "-o", metavar="FILE", dir_okay=False, help="Where to save it.")]
Format = Literal["table", "csv", "jsonl"]
Form = Annotated[Format | None, Option("--format", show_default="by the file's name, or a table")]
Out = Annotated[
    Path | None, Option("--out", "-o", metavar="FILE", dir_okay=False, help="Write a .csv or a .jsonl file.")
]
Details = Annotated[bool, Option("--details", help="Add each SKU's labels and barcodes to a file or to JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Kind = Annotated[Literal["packshot", "store"] | None, Option(help="Studio pictures, or ones from a store.")]


def table_format(file: Path) -> str:
    """Return the format that a table's file has by its name, or refuse the name."""
    if file.suffix.lower() not in (".csv", ".xlsx"):
        raise BadParameter("The file's name must end in .csv or .xlsx.")
    return file.suffix.lower()[1:]
