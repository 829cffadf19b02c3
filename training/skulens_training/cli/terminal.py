"""The command's output. File and SKU names are never read as markup or as terminal codes."""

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
    """Print `text` as plain text."""
    Console(stderr=stderr).print(_plain(text), soft_wrap=True)


def print_table(table: Table) -> None:
    """Print `table`, transposed if it would be too wide for the terminal."""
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
    """Yield a callback that shows a bar in a terminal, or a line for each stage in a log."""
    console = Console(stderr=True)
    columns = (bars.BarColumn(24), bars.TimeRemainingColumn(), bars.TextColumn("{task.description}", markup=False))
    bar = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Starting", total=1)
    last_stage, shown_at = "", 0.0

    class ConsoleHandler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(_plain(record.getMessage()), soft_wrap=True)

    def show(stage: str, fraction: float) -> None:
        nonlocal last_stage, shown_at
        bar.update(task, completed=fraction, description=_plain(stage).plain)
        if not console.is_terminal and (stage != last_stage or time.monotonic() - shown_at > _QUIET_SECONDS):
            console.print(_plain(f"{fraction:4.0%} {stage}"), soft_wrap=True)
            shown_at = time.monotonic()
        last_stage = stage

    log, handler = logging.getLogger("skulens_training"), ConsoleHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with bar:
            yield show
    finally:
        log.removeHandler(handler)


def _plain(text: str) -> Text:
    return Text("".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text))
