"""The runner that imports into the catalogue."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import select

from skulens.catalogue.assortments import extend_assortment
from skulens.catalogue.state import begin_edit
from skulens.catalogue.tables import AssortmentRow, SkuRow
from skulens.core.problems import Conflict, Invalid
from skulens.core.spreadsheets import ENCODING, csv_writer
from skulens.core.text import printable
from skulens.imports.codes import SkuIndex
from skulens.imports.contents import open_contents
from skulens.imports.entries import Header, Issue
from skulens.imports.layout import Layout
from skulens.imports.merge import plan_merge
from skulens.imports.plan import Plan
from skulens.jobs.context import Context, JobFailed, Outcome, Report, subrange
from skulens.jobs.schemas import Output
from skulens_worker.steps.picture_import import PictureImport

_PAGE = 1_000  # SKUs in a transaction
_SHOWN = 1_000  # problems in the result; the job's output has all
_MAX_NOTES = 50
_MAX_TABLES = 20
_SAMPLE_SIZE = 5  # SKUs in the result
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
        known = SkuIndex(session.execute(select(SkuRow.code, SkuRow.barcodes).execution_options(yield_per=10_000)))
        assortments = session.scalars(select(AssortmentRow.name)).all()
    with open_contents(upload, filename) as contents:
        plan = Plan(contents, known, assortments)
        plan.read(
            layout=Layout(layout),
            encoding=encoding,
            columns=columns,
            progress=lambda n: report(0, f"Reading, {n:,} rows"),
        )
        listed = [code for code, draft in plan.skus.items() if draft.listed]
        share = len(listed) / (len(listed) + 500 * len(plan.pictures) + 1)
        counts = _merge_skus(context, plan, listed, dry_run, subrange(report, 0, share))
        if not dry_run:
            _extend_assortments(context, plan, subrange(report, share, share))
        pictures = PictureImport(context, contents, plan, kind=kind, dry_run=dry_run)
        pictures.run(subrange(report, share, 1))

    issues = sorted(plan.issues, key=lambda it: (it.location.file, it.location.sheet or "", it.location.row or 0))
    codes = list(dict.fromkeys([*listed, *pictures.skus]))
    if not codes and not plan.assortments:
        causes = [*map(str, issues[:3]), *plan.notes[:2]] or ["It holds no picture, and no row below a header."]
        more = [f"There are {len(issues) - 3:,} more such problems."] if issues[3:] else []
        raise JobFailed("nothing_imported", " ".join(["Nothing was imported.", *causes, *more]))
    result = {
        "dry_run": dry_run,
        "skus": len(codes),
        **{name: counts[name] + pictures.counts[name] for name in _COUNTS},
        "assortments": len(plan.assortments),
        "sample": [_describe_sku(plan, code) for code in codes[:_SAMPLE_SIZE]],
        "problems": [issue.to_dict() for issue in issues[:_SHOWN]],
        "problem_count": len(issues),
        "notes": _shown_notes(plan.notes),
        "tables": [_describe_table(header) for header in plan.headers[:_MAX_TABLES]],
    }
    return Outcome(result, outputs={Output.PROBLEMS: _write_csv(issues, Path("problems.csv"))} if issues else {})


def _merge_skus(context: Context, plan: Plan, codes: list[str], dry_run: bool, report: Report) -> Counter[str]:
    """Write the listed SKUs, a page to a transaction, and count the new and the changed. A dry run only counts."""
    counts = Counter[str]()
    for done in range(0, len(codes), _PAGE):
        report(done / len(codes), f"SKUs, {done:,} of {len(codes):,}")
        with context.db.read() if dry_run else context.claim.writing() as session:
            edit = None if dry_run else begin_edit(session)
            merge = plan_merge(session, {code: plan.skus[code] for code in codes[done : done + _PAGE]})
            if edit:
                merge.apply(edit)
        counts.update(new_skus=merge.new, changed_skus=len(merge.changes) - merge.new)
        plan.issues += merge.issues
    return counts


def _extend_assortments(context: Context, plan: Plan, report: Report) -> None:
    """Add SKUs to the plan's assortments. One that cannot take them becomes an issue of the plan."""
    for done, (name, (place, codes)) in enumerate(plan.assortments.items()):
        report(0, f"Assortments, {done:,} of {len(plan.assortments):,}")
        try:
            with context.claim.writing() as session:
                extend_assortment(begin_edit(session).session, name, codes)
        except (Conflict, Invalid) as error:
            plan.issues.append(Issue(place, f"The assortment {name!r} was left as it was. {error}"))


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
