"""The table in which changes to the catalogue are printed, be they from history or from a dry run."""

from collections.abc import Iterator, Sequence

from skulens.cli.client import Json
from skulens.cli.output import print_table, short_time

_MAX_LINES = 8  # of one change


def print_changes(changes: Sequence[Json], *, with_authors: bool = True) -> None:
    """Print each change with a line for each value that it sets. A dry run's have neither ids nor authors."""
    has_ids = bool(changes) and "id" in changes[0]
    headers = ["Change"] * has_ids + ["When (UTC)", "By"] * with_authors + ["What"]
    rows = []
    for change in changes:
        about = [change["id"]] if has_ids else []
        if with_authors:
            about += [short_time(change["at"]), ", ".join(filter(None, [change["key"], change["job"]]))]
        about.append(_title(change))
        for line in list(_lines(change)) or [("", "", "")]:
            rows.append([*about, *line])
            about = [""] * len(about)
    print_table([*headers, "Field", "Old", "New"], rows)


def _title(change: Json) -> str:
    action = f"undo of {change['undoes']}" if change["action"] == "undo" else change["action"].replace(".", " ")
    undone = f" (undone by {change['undone_by']})" if change.get("undone_by") else ""
    return f"{change['sku'] or change['assortment']}: {action.removeprefix('sku ')}{undone}"


def _lines(change: Json) -> Iterator[tuple[str, str, str]]:
    differences = change["differences"]
    for each in differences[:_MAX_LINES]:
        old, new = (" ".join((each[side] or "").split()) for side in ("old", "new"))
        yield each["field"], old, new
    if more := len(differences[_MAX_LINES:]) + change["omitted"]:
        yield f"and {more:,} more", "", ""
