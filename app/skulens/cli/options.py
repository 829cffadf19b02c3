"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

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
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Kind = Annotated[Literal["packshot", "store"] | None, Option(help="Studio pictures, or ones from a store.")]
