"""Files to import, and what is made of them before anything is written."""

import io

import openpyxl

from skulens.imports.codes import SkuIndex
from skulens.imports.contents import Contents
from skulens.imports.layout import Layout
from skulens.imports.plan import Plan
from tests.support.jobs import zipped


def workbook(*sheets, formats=None):
    """`formats` are number formats, by a cell of the last sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, pattern in (formats or {}).items():
        sheet[cell].number_format = pattern
    book.save(file := io.BytesIO())
    return file.getvalue()


def planned(files, known=None, layout="auto", encoding=None, columns=(), assortments=()):
    """`files` is a mapping, or the paths of pictures. `known` has the catalogue's barcodes, by SKU."""
    files = files if isinstance(files, dict) else dict.fromkeys(files, b"")
    files = {path: content.encode() if isinstance(content, str) else content for path, content in files.items()}
    plan = Plan(
        Contents({path: len(it) for path, it in files.items()}, files.get), SkuIndex((known or {}).items()), assortments
    )
    plan.read(layout=Layout(layout), encoding=encoding, columns=columns, progress=lambda _: None)
    return plan


def skus(plan):
    return {code: (draft.name, draft.barcodes, draft.labels) for code, draft in plan.skus.items()}


def owners(plan):
    return {path: own[0].sku for path, own in plan.pictures.items()}


def faults(plan):
    return "\n".join(sorted(map(str, plan.issues)))


def send(api, content, name="upload.zip", **form):
    content = zipped(content) if isinstance(content, dict) else content
    return api.post("/v1/imports", data=form, files={"file": (name, content)})
