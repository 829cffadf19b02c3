"""The runner that exports the catalogue."""

from pathlib import Path
from zipfile import ZipFile

from sqlalchemy import func, select

from skulens.catalogue.tables import AssortmentRow, ReferenceRow, SkuRow
from skulens.imports.workbook import picture_path, write_workbook
from skulens.jobs.context import Context, Outcome
from skulens.jobs.schemas import Output
from skulens.storage import picture_name
from skulens_worker.steps.prefetch import read_ahead

_WORKBOOK, _ZIP = Path("catalogue.xlsx"), Path("catalogue.zip")
_SHOWN = 1_000  # problems in the result


def run(context: Context) -> Outcome:
    """Pack the catalogue, as it is at one moment, as a ZIP that can be imported."""

    def fetch(sha256: str) -> bytes | None:
        try:
            return context.files.read(picture_name(sha256))
        except FileNotFoundError:
            return None

    with context.db.read() as session:
        write_workbook(session, _WORKBOOK, lambda rows: context.report(0, f"Listing, {rows:,} rows"))
        references = select(ReferenceRow.sha256, ReferenceRow.id, SkuRow.code, ReferenceRow.media_type).join(SkuRow)
        pictures = [(row[0], picture_path(*row[1:])) for row in session.execute(references.order_by(ReferenceRow.id))]
        skus, assortments = (session.scalar(select(func.count(table.id))) for table in (SkuRow, AssortmentRow))
    lost = []
    with ZipFile(_ZIP, "w", strict_timestamps=False) as archive:  # pictures hardly compress
        archive.write(_WORKBOOK)
        for done, content in enumerate(read_ahead(fetch, (sha256 for sha256, _ in pictures))):
            context.report(done / len(pictures), f"Packing pictures, {done:,} of {len(pictures):,}")
            if content is None:
                lost.append({"file": pictures[done][1], "detail": "Its file is missing or damaged in the store."})
            else:
                archive.writestr(pictures[done][1], content)
    result = {"skus": skus, "references": len(pictures) - len(lost), "assortments": assortments}
    return Outcome(result | {"problems": lost[:_SHOWN], "problem_count": len(lost)}, outputs={Output.EXPORT: _ZIP})
