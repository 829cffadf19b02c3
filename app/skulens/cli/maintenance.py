"""`skulens backup`, `restore` and `doctor`. Like `serve`, they use the settings, and not the API."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skulens.cli.output import counted, progress_bar, say, warn
from skulens.core.settings import read_settings

if TYPE_CHECKING:
    from skulens.maintenance.backups import Contents

_SHOWN = 50  # faults


def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="New, or with an earlier backup to update.")],
) -> None:
    """Copy the database and its files into a folder. The service may go on running."""
    from skulens.maintenance.backups import back_up

    with _at_work() as progress:
        contents = back_up(read_settings(), folder.absolute(), progress)
    _report(f"Backed up to {folder}", contents)


def restore(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup.")]) -> None:
    """Fill a new installation from a backup. Its database and file store may be of other kinds."""
    from skulens.maintenance import backups

    with _at_work() as progress:
        contents = backups.restore(read_settings(), folder.absolute(), progress)
    _report("Restored", contents)


def doctor(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Clear nothing.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Also read every picture, and check its hash.")] = False,
) -> None:
    """Check that the database, the files and the index agree, and clear files that nothing names."""
    from skulens.maintenance.doctor import examine

    with _at_work() as progress:
        found = examine(read_settings(), clear=not dry_run, deep=deep, progress=progress)
    for fault in found.faults[:_SHOWN]:
        warn(fault)
    if found.faults:
        say(f"Found {counted(len(found.faults), 'fault')}.")
    else:
        say(f"The database, the index and {counted(found.files, 'file')} agree.")
    if found.unnamed:
        megabytes = sum(each.size for each in found.unnamed) / 1e6
        spare = f"{counted(len(found.unnamed), 'file')} that nothing names ({megabytes:,.1f} MB)"
        why = "" if dry_run else ", as this database may not be the one that belongs to the store"
        say(f"Cleared {spare}." if found.cleared else f"Left {spare}{why}.")
    if found.foreign:
        say(f"Left {counted(found.foreign, 'file')} that skulens did not write.")
    raise typer.Exit(1 if found.faults else 0)


@contextmanager
def _at_work() -> Iterator[Callable[[str, float], None]]:
    from skulens.server.bootstrap import explained

    with explained(), progress_bar(count=False) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


def _report(done: str, contents: "Contents") -> None:
    skus, references, files, _, faults = contents
    for fault in faults:
        warn(fault)
    but = f", but with {counted(len(faults), 'fault')}" if faults else ""
    say(f"{done}{but}: {counted(skus, 'SKU')}, {counted(references, 'reference')} and {counted(files, 'file')}.")
    if faults:
        warn("To repair a picture or a weights file, upload it again.")
        raise typer.Exit(1)
