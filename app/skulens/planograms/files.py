"""Importing a planogram from a file of any supported kind."""

import codecs
import json
from functools import cache, partial

from pydantic import ValidationError

from skulens.core import limits
from skulens.core.database import Database
from skulens.core.problems import Invalid
from skulens.core.text import printable
from skulens.imports.cells import Document
from skulens.imports.entries import ReadError
from skulens.planograms import azure
from skulens.planograms.codes import find_code
from skulens.planograms.plans import blocks_of
from skulens.planograms.schemas import Planogram, PlanogramForm, PlanogramReplace
from skulens.planograms.service import put_planogram
from skulens.planograms.table import read_table
from skulens.receipts.service import Receipt


def import_planogram(db: Database, receipt: Receipt, *, form: PlanogramForm) -> Planogram:
    """Store a file as a planogram, or as the next version of one. Raise `Invalid` if any of it is unusable."""
    name, content, notes = printable(form.file.filename or "The file"), form.file.file.read(), list[str]()
    try:
        if content.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16 + b"\0 \t\r\n").startswith(b"{"):
            body = _from_json(content)
        else:
            document = Document(name, content, max_xml_bytes=limits.PLANOGRAM_XML_BYTES)
            with db.read() as session:
                stacks = read_table(document, cache(partial(find_code, session)), notes)
            body = PlanogramReplace(rows=list(map(blocks_of, stacks[:: -1 if form.from_bottom else 1])))
            if len(stacks) > 1 and not form.from_bottom:
                notes.append(
                    "Its first shelf is taken as the top one. If it is the lowest, say so and import it again."
                )
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"
        raise Invalid("invalid_planogram", f"{name} cannot be used. {printable(fault)}.") from None
    except ReadError as error:
        detail = printable(str(error))
        raise Invalid("invalid_planogram", detail if detail.startswith(name) else f"{name}: {detail}") from None
    return put_planogram(db, name=form.name, body=body, notes=notes, receipt=receipt)[0]


def _from_json(content: bytes) -> PlanogramReplace:
    """Read what `GET /v1/planograms/{name}` answers, or Azure's planogram, alone or inside a request to match it."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ReadError(f"It is not valid JSON: {error}.") from None
    if "rows" in document:
        return PlanogramReplace(rows=document["rows"])
    stacks = azure.read_stacks(document.get("planogram") or document.get("Planogram") or document)
    return PlanogramReplace(rows=list(map(blocks_of, stacks)))
