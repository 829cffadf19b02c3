"""Read an upload into the catalogue, a page at a time. Each page is safe to repeat, so a new attempt starts over."""

from collections import Counter
from pathlib import Path
from typing import Any

from sqlalchemy import select

from skulens.catalogue.assortments import extend_assortment
from skulens.catalogue.state import begin_edit
from skulens.catalogue.tables import SkuRow
from skulens.core.problems import Conflict, Invalid
from skulens.core.spreadsheets import ENCODING, csv_writer
from skulens.imports.codes import SkuIndex
from skulens.imports.contents import open_contents
from skulens.imports.entries import Issue
from skulens.imports.layout import Layout
from skulens.imports.merge import plan_merge
from skulens.imports.plan import Plan
from skulens.jobs.context import Context, JobFailed, Outcome, Report, between
from skulens.jobs.schemas import Output
from skulens_worker.steps.picture_import import PictureImport

_PAGE = 1_000  # SKUs in a transaction
_SHOWN = 1_000  # problems in the result; the job's output has all
_NOTES, _SAMPLE = 50, 5


def run(
    context: Context, *, filename: str, sha256: str, dry_run: bool, kind: str | None, layout: str, encoding: str | None
) -> Outcome:
    try:
        context.files.lend(str(context.job.upload), upload := Path("upload"))
    except FileNotFoundError:
        raise JobFailed("upload_lost", f"{filename} has been deleted. Upload it again.") from None
    with context.db.read() as session:
        known = SkuIndex(session.execute(select(SkuRow.code, SkuRow.barcodes).execution_options(yield_per=10_000)))
    with open_contents(upload, filename) as contents:
        plan, counts = Plan(contents, known), Counter[str]()
        plan.read(
            layout=Layout(layout), encoding=encoding, progress=lambda rows: context.report(0, f"Reading, {rows:,} rows")
        )
        listed = [code for code, draft in plan.skus.items() if draft.listed]
        share = len(listed) / (len(listed) + 500 * len(plan.pictures) + 1)
        _merge_skus(context, plan, listed, counts, dry_run, between(context.report, 0, share))
        if not dry_run:
            _extend_assortments(context, plan, between(context.report, share, share))
        pictures = PictureImport(context, contents, plan, counts, kind=kind, dry_run=dry_run)
        pictures.run(between(context.report, share, 1))

    faults = sorted(
        plan.issues, key=lambda fault: (fault.location.file, fault.location.sheet or "", fault.location.row or 0)
    )
    read = list(dict.fromkeys([*listed, *pictures.skus]))
    if not read and not plan.assortments:
        causes = [*map(str, faults[:3]), *plan.notes[:2]] or ["It holds no picture, and no row below a header."]
        more = [f"There are {len(faults) - 3:,} more such problems."] if faults[3:] else []
        raise JobFailed("nothing_imported", " ".join(["Nothing was imported.", *causes, *more]))
    result = {
        "dry_run": dry_run,
        "skus": len(read),
        **{name: counts[name] for name in ("new_skus", "changed_skus", "references", "new_references")},
        "assortments": len(plan.assortments),
        "sample": [_shown(plan, code) for code in read[:_SAMPLE]],
        "problems": [fault.to_dict() for fault in faults[:_SHOWN]],
        "problem_count": len(faults),
        "notes": plan.notes[:_NOTES],
    }
    return Outcome(result, outputs={Output.PROBLEMS: _written(faults)} if faults else {})


def _merge_skus(
    context: Context, plan: Plan, codes: list[str], counts: Counter[str], dry_run: bool, report: Report
) -> None:
    for done in range(0, len(codes), _PAGE):
        report(done / len(codes), f"SKUs, {done:,} of {len(codes):,}")
        with context.db.read() if dry_run else context.claim.writing() as session:
            edit = None if dry_run else begin_edit(session)
            merge = plan_merge(session, {code: plan.skus[code] for code in codes[done : done + _PAGE]})
            if edit:
                merge.apply(edit)
        counts.update(new_skus=merge.new, changed_skus=len(merge.changes) - merge.new)
        plan.issues += merge.issues


def _extend_assortments(context: Context, plan: Plan, report: Report) -> None:
    for done, (name, (place, codes)) in enumerate(plan.assortments.items()):
        report(0, f"Assortments, {done:,} of {len(plan.assortments):,}")
        try:
            with context.claim.writing() as session:
                extend_assortment(begin_edit(session).session, name, codes)
        except (Conflict, Invalid) as error:
            plan.issues.append(Issue(place, f"The assortment {name!r} was left as it was. {error}"))


def _shown(plan: Plan, code: str) -> dict[str, Any]:
    draft = plan.skus[code]
    return {"sku": code, "name": draft.name, "barcodes": draft.barcodes, "labels": draft.labels}


def _written(faults: list[Issue]) -> Path:
    columns = ("file", "table", "sheet", "row", "detail")
    with (path := Path("problems.csv")).open("w", encoding=ENCODING, newline="") as file:
        write = csv_writer(file, columns)
        for fault in faults:
            write(map(fault.to_dict().get, columns))
    return path
