"""The `skulens backup`, `restore` and `doctor` commands. Like `serve`, they use the settings, and not the API."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skulens.cli.output import counted, progress_reporter, say, warn
from skulens.core.settings import read_settings

if TYPE_CHECKING:
    from skulens.maintenance.backups import Contents

_MAX_FAULTS_SHOWN = 50


def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="New, or with an earlier backup to update.")],
) -> None:
    """Copy the database and its files into a folder. The service may go on running."""
    from skulens.maintenance.backups import back_up
    from skulens.server.bootstrap import as_setup_errors

    with as_setup_errors(), progress_reporter() as progress:
        contents = back_up(read_settings(), folder.absolute(), progress)
    _report(f"Backed up to {folder}", contents)


def restore(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup.")]) -> None:
    """Fill a new installation from a backup. Its database and file store may be of other kinds."""
    from skulens.maintenance import backups
    from skulens.server.bootstrap import as_setup_errors

    with as_setup_errors(), progress_reporter() as progress:
        contents = backups.restore(read_settings(), folder.absolute(), progress)
    _report("Restored", contents)


def doctor(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Clear nothing.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Also read every picture, and check its hash.")] = False,
) -> None:
    """Check that the database, the files and the index agree, and clear files that nothing names."""
    from skulens.maintenance.doctor import check_installation
    from skulens.server.bootstrap import as_setup_errors

    with as_setup_errors(), progress_reporter() as progress:
        found = check_installation(read_settings(), clear=not dry_run, deep=deep, progress=progress)
    warn(*found.warnings, *found.faults[:_MAX_FAULTS_SHOWN])
    if found.faults:
        say(f"Found {counted(len(found.faults), 'fault')}.")
    else:
        say(f"The database, the index and {counted(found.files, 'file')} agree.")
    if found.unnamed:
        megabytes = sum(each.size for each in found.unnamed) / 1e6
        orphans = f"{counted(len(found.unnamed), 'file')} that nothing names ({megabytes:,.1f} MB)"
        why = "" if dry_run else ", as this database may not be the one that belongs to the store"
        say(f"Cleared {orphans}." if found.cleared else f"Left {orphans}{why}.")
    if found.foreign:
        say(f"Left {counted(found.foreign, 'file')} that skulens did not write.")
    raise typer.Exit(1 if found.faults else 0)


def _report(done: str, contents: "Contents") -> None:
    """Print what a backup or a restore copied, and exit with 1 if it met any fault."""
    skus, references, files, _, faults = contents
    warn(*faults)
    but = f", but with {counted(len(faults), 'fault')}" if faults else ""
    say(f"{done}{but}: {counted(skus, 'SKU')}, {counted(references, 'reference')} and {counted(files, 'file')}.")
    if faults:
        warn("To repair a picture or a weights file, upload it again.")
        raise typer.Exit(1)
