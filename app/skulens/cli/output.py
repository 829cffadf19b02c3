"""What the commands print. Users' text is never read as markup or as terminal codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from skulens.core.text import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def say(line: str) -> None:
    typer.echo(printable(line))


def warn(line: str) -> None:
    Console(stderr=True).print(Text(printable(line)), soft_wrap=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # in a pipe, a row is a line
    console.print(table)


def progress_bar(*, count: bool = True) -> Progress:
    console = Console(stderr=True)
    return Progress(
        BarColumn(24),
        *([MofNCompleteColumn(), TimeRemainingColumn()] if count else []),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # or results that are piped would go to the terminal
        disable=not console.is_terminal,
    )
