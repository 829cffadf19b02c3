"""What the command shows. File and SKU names are never read as markup or as terminal codes."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from skulens_training.engine.progress import Progress
from skulens_training.report.table import Table

_QUIET_SECONDS = 60  # in a log, the longest time between two lines of one stage


def say(text: str, *, stderr: bool = False) -> None:
    Console(stderr=stderr).print(_plain(text), soft_wrap=True)


def print_table(table: Table) -> None:
    """One that is too wide for the terminal is turned on its side."""
    console = Console()
    rows = [table.headers, *table.rows]
    if not console.is_terminal:
        console.width = 10_000  # in a pipe, a row is a line
    elif len(rows) <= 4 or console.width < 140:
        rows = [list(column) for column in zip(*rows, strict=True)]
    columns = (Column(_plain(h), justify="right" if i else "left", overflow="fold") for i, h in enumerate(rows[0]))
    shown = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows[1:]:
        shown.add_row(*map(_plain, row))
    console.print(shown)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar in a terminal. In a log, a line for each stage."""
    console = Console(stderr=True)
    columns = (bars.BarColumn(24), bars.TimeRemainingColumn(), bars.TextColumn("{task.description}", markup=False))
    bar = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, last, shown_at = bar.add_task("Starting", total=1), "", 0.0

    class Lines(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(_plain(record.getMessage()), soft_wrap=True)

    def show(stage: str, fraction: float) -> None:
        nonlocal last, shown_at
        bar.update(task, completed=fraction, description=_plain(stage).plain)
        if not console.is_terminal and (stage != last or time.monotonic() - shown_at > _QUIET_SECONDS):
            console.print(_plain(f"{fraction:4.0%} {stage}"), soft_wrap=True)
            shown_at = time.monotonic()
        last = stage

    log, lines = logging.getLogger("skulens_training"), Lines()
    log.setLevel(logging.INFO)
    log.addHandler(lines)
    try:
        with bar:
            yield show
    finally:
        log.removeHandler(lines)


def _plain(text: str) -> Text:
    return Text("".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text))
