"""Lines, tables, JSON and progress bars for the terminal. Users' text is never read as markup or as terminal codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from skulens.core.text import printable

Rows = Iterable[Sequence[object]]


def say(*lines: str) -> None:
    """Print lines to standard output."""
    for line in lines:
        typer.echo(printable(line))


def warn(*lines: str) -> None:
    """Print lines to standard error."""
    for line in lines:
        Console(stderr=True).print(Text(printable(line)), soft_wrap=True)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun in the singular or the plural, such as "1,200 crops"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_time(time: str) -> str:
    """Return a time of the API to the minute, such as "2026-01-31 14:30"."""
    return time[: len("2026-01-31T14:30")].replace("T", " ")


def detail_cells(named: Mapping[str, Any]) -> dict[str, str]:
    """Return the cells `barcodes` and `labels` of a match or a count that came with its details."""
    labels = (f"{name}={value}" for name, value in named.get("labels", {}).items())
    return {"barcodes": " | ".join(named.get("barcodes", [])), "labels": " | ".join(labels)}


def print_json(value: object) -> None:
    """Print a value as indented JSON."""
    typer.echo(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Rows) -> None:
    """Print a table to standard output."""
    table = Table(*(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # in a pipe, a row is a line
    console.print(table)


def print_list(items: object, headers: Sequence[str], rows: Rows, *, as_json: bool, if_empty: str = "") -> None:
    """Print `items` as JSON, or their `rows` as a table. `if_empty` takes the place of a table with no rows."""
    if as_json:
        print_json(items)
    elif if_empty and not items:
        say(if_empty)
    else:
        print_table(headers, rows)


def progress_bar(*, count: bool = True) -> Progress:
    """Return a progress bar for standard error, which shows only on a terminal.

    With `count`, it also shows how many items are done and the time left.
    """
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


@contextmanager
def progress_reporter(*, hidden_at_first: bool = False) -> Iterator[Callable[[str, float], None]]:
    """Show a progress bar, and yield a function that sets its message and the fraction that is done."""
    with progress_bar(count=False) as bar:
        task = bar.add_task("", total=1, visible=not hidden_at_first)
        yield lambda message, fraction: bar.update(task, description=message, completed=fraction, visible=True)
