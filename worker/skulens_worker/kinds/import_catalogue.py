"""The runner that imports into the catalogue."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import select

from skulens.catalogue.aliases import ALIASES
from skulens.catalogue.tables import AssortmentRow, SkuRow
from skulens.core.spreadsheets import ENCODING, csv_writer
from skulens.core.text import printable
from skulens.imports.codes import SkuIndex
from skulens.imports.contents import Contents, open_contents
from skulens.imports.entries import Header, Issue
from skulens.imports.layout import Layout
from skulens.imports.plan import Plan
from skulens.imports.writer import ImportWriter
from skulens.jobs.context import Context, JobFailed, Outcome, subrange
from skulens.jobs.schemas import Output
from skulens_worker.steps.history import COLUMNS, Preview, author_of, listed_changes
from skulens_worker.steps.picture_import import PictureImport

_PAGE = 1_000  # SKUs in a transaction
_SHOWN = 1_000  # problems in the result; the job's output has all
_MAX_NOTES = 50
_MAX_TABLES = 20
_SAMPLE_SIZE = 5  # SKUs in the result
_CHANGES = Path("changes.csv")
_COUNTS = ("new_skus", "changed_skus", "references", "new_references")


def run(
    context: Context,
    *,
    filename: str,
    sha256: str,
    dry_run: bool,
    kind: str | None,
    layout: str,
    encoding: str | None,
    columns: Sequence[str] = (),
) -> Outcome:
    """Read the upload into the catalogue, a page at a time. Each is safe to repeat, so a new attempt starts over."""
    report = context.report
    lost = f"{filename} has been deleted. Upload it again."
    upload = context.lend_upload(str(context.job.upload), Path("upload"), if_lost=lost)
    with context.db.read() as session:
        merged = {str(alias): code for alias, code in session.execute(ALIASES)}
        known = SkuIndex(
            session.execute(select(SkuRow.code, SkuRow.barcodes).execution_options(yield_per=10_000)), merged
        )
        assortments = session.scalars(select(AssortmentRow.name)).all()
    with open_contents(upload, filename) as contents:
        plan = Plan(contents, known, assortments)
        plan.read(
            layout=Layout(layout),
            encoding=encoding,
            columns=columns,
            progress=lambda n: report(0, f"Reading, {n:,} rows"),
        )
        with _CHANGES.open("w", encoding=ENCODING, newline="") as file:
            preview = Preview(csv_writer(file, COLUMNS)) if dry_run else None
            transaction = context.db.read if dry_run else context.claim.writing
            writer = ImportWriter(plan, transaction, author_of(context), preview.add if preview else None)
            _write(context, contents, plan, writer, kind)

    issues = sorted(plan.issues, key=lambda it: (it.location.file, it.location.sheet or "", it.location.row or 0))
    codes = list(writer.skus)
    if not codes and not plan.assortments:
        causes = [*map(str, issues[:3]), *plan.notes[:2]] or ["It holds no picture, and no row below a header."]
        more = [f"There are {len(issues) - 3:,} more such problems."] if issues[3:] else []
        raise JobFailed("nothing_imported", " ".join(["Nothing was imported.", *causes, *more]))
    result = {
        "dry_run": dry_run,
        "skus": len(codes),
        **{name: writer.counts[name] for name in _COUNTS},
        "assortments": len(plan.assortments),
        "sample": [_describe_sku(plan, code) for code in codes[:_SAMPLE_SIZE]],
        **(preview.listed_changes() if preview else listed_changes(context)),
        "problems": [issue.to_dict() for issue in issues[:_SHOWN]],
        "problem_count": len(issues),
        "notes": _shown_notes(plan.notes),
        "tables": [_describe_table(header) for header in plan.headers[:_MAX_TABLES]],
    }
    outputs = {Output.PROBLEMS: _write_csv(issues, Path("problems.csv"))} if issues else {}
    return Outcome(result, outputs=outputs | ({Output.CHANGES: _CHANGES} if dry_run and result["change_count"] else {}))


def _write(context: Context, contents: Contents, plan: Plan, writer: ImportWriter, kind: str | None) -> None:
    """Write the listed SKUs, then the assortments, and then the pictures."""
    listed = [code for code, staged in plan.skus.items() if staged.listed]
    share = len(listed) / (len(listed) + 500 * len(plan.pictures) + 1)
    for done in range(0, len(listed), _PAGE):
        context.report(share * done / len(listed), f"SKUs, {done:,} of {len(listed):,}")
        writer.write_skus(listed[done : done + _PAGE])
    for done, name in enumerate(plan.assortments):
        context.report(share, f"Assortments, {done:,} of {len(plan.assortments):,}")
        writer.write_assortment(name)
    PictureImport(context, contents, plan, writer, kind=kind).run(subrange(context.report, share, 1))


def _describe_sku(plan: Plan, code: str) -> dict[str, Any]:
    draft = plan.skus[code]
    return {"sku": code, "name": draft.name, "barcodes": draft.barcodes, "labels": draft.labels}


def _describe_table(header: Header) -> dict[str, Any]:
    columns = [{"heading": printable(heading[:200]), "role": role} for heading, role in header.columns]
    return {"table": printable(str(header.location)), "columns": columns}


def _shown_notes(notes: list[str]) -> list[str]:
    """Return the notes, or the last of very many: those sum up the whole import."""
    hidden = [f"{len(notes) - _MAX_NOTES:,} more notes are not shown."] if len(notes) > _MAX_NOTES else []
    return [*map(printable, notes[-_MAX_NOTES:]), *hidden]


def _write_csv(issues: list[Issue], path: Path) -> Path:
    columns = ("file", "table", "sheet", "row", "detail")
    with path.open("w", encoding=ENCODING, newline="") as file:
        write = csv_writer(file, columns)
        for issue in issues:
            write(map(issue.to_dict().get, columns))
    return path
