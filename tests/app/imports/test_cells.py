"""Cells that mean something other than their text, and what an import says of its guesses."""

import io
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.core.problems import Invalid
from skulens.core.spreadsheets import csv_writer
from skulens.imports.formats.headings import parse_columns
from tests.support.imports import faults, owners, planned, skus, workbook

SHEET = "xl/worksheets/sheet1.xml"


def with_xml(old, new, rows=(("sku", "name"), ("1", "Tea"))):
    with ZipFile(io.BytesIO(workbook(rows))) as book, ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED) as changed:
        assert old in book.read(SHEET)
        for name in book.namelist():
            changed.writestr(name, book.read(name).replace(old, new) if name == SHEET else book.read(name))
    return packed.getvalue()


@given(st.from_regex(r"[-+=@][a-z0-9%]{1,5}|'[A-Z][a-z]{1,5}", fullmatch=True))
def test_a_name_comes_back_from_a_csv_file_that_guards_against_formulas(name):
    csv_writer(text := io.StringIO(), ["sku", "name"])(["1", name])
    assert skus(planned({"a.csv": text.getvalue()})) == {"1": (name, [], {})}


@pytest.mark.parametrize("cell", ["#N/A", "#REF!", "#NAME?", "#DIV/0!", "#SPILL!", "#WERT!", "#I/T", "#¡REF!", "#####"])
def test_a_formulas_error_is_reported_and_is_no_value(cell):
    plan = planned({"a.csv": f"sku,name,brand\n1,{cell},Nora\n2,Tea,{cell}\n"})
    assert skus(plan) == {"1": ("", [], {"brand": "Nora"}), "2": ("Tea", [], {})}
    assert faults(plan).count(f"is a formula's error, {cell}") == 2


def test_null_is_no_name_but_a_name_that_looks_like_a_marker_is_one():
    plan = planned({"a.csv": "sku,name,brand\n1,NULL,x\n2,NAN,x\n3,#1 Blend,#ff0000\n"})
    assert ([name for name, *_ in skus(plan).values()], faults(plan)) == (["", "NAN", "#1 Blend"], "")
    assert plan.notes == ["Names that were taken for empty cells: NULL (a.csv, row 2)."]


@pytest.mark.parametrize("row", ["1,7038010000737", "1,Tea,7038010000737", "1,Tea,Nora,a.jpg"])
def test_a_short_row_whose_cells_have_shifted_is_left_out(row):
    plan = planned({"a.csv": f"sku,name,brand,barcode,image\n{row}\n2,Jam\n3,Oats,,,\n"})
    assert (list(plan.skus), f"{row.split(',')[-1]} stands under" in faults(plan)) == (["2", "3"], True)
    assert plan.notes[0].endswith("were taken to be empty: a.csv, row 3 (2, Jam).")


@pytest.mark.parametrize(
    ("written", "pattern", "shown"),
    [
        ("110.00000000000001", "0", "110"),
        ("6.999999999999999", "000", "007"),
        ("1E-05", "0.00", "0.00001"),
        ("1E-05", "General", "0.00001"),
        ("0.30000000000000004", "0.00", "0.30"),
        ("1E-07", "0%", "0.00001%"),
    ],
)
def test_a_computed_or_tiny_number_is_read_in_full(written, pattern, shown):
    book = workbook([["sku", "name"], ["1", 12345]], formats={"B2": pattern})
    with ZipFile(io.BytesIO(book)) as source, ZipFile(packed := io.BytesIO(), "w") as changed:
        for name in source.namelist():
            changed.writestr(name, source.read(name).replace(b">12345<", f">{written}<".encode()))
    assert skus(planned({"a.xlsx": packed.getvalue()}))["1"][0] == shown


def test_a_link_gives_its_target_where_its_caption_is_no_picture():
    book = openpyxl.load_workbook(
        io.BytesIO(workbook([["sku", "name", "image"], [1, "Tea", "View"], [2, "Jam", "b.jpg"]]))
    )
    for cell in ("B2", "C2", "C3"):
        book.active[cell].hyperlink = "my%20pictures/a.jpg"
    book.save(file := io.BytesIO())
    plan = planned({"t.xlsx": file.getvalue(), "my pictures/a.jpg": "", "b.jpg": ""})
    assert (owners(plan), skus(plan)["1"][0]) == ({"my pictures/a.jpg": "1", "b.jpg": "2"}, "Tea")


def test_a_link_that_a_formula_makes_gives_its_target():
    formula = b't="str"><f>HYPERLINK("a.jpg","View")</f><v>View</v>'
    book = with_xml(b't="n"><v>12345</v>', formula, [["sku", "image"], ["1", 12345]])
    assert owners(planned({"t.xlsx": book, "a.jpg": ""})) == {"a.jpg": "1"}


@pytest.mark.parametrize(
    "filling",
    [
        lambda: b"<row>" + b"<c/>" * 6_000_000 + b"</row>",
        lambda: b"<row>" + b"<c/>" * 1_000_000 + b"</row>",
        lambda: b'<row><c t="str"><v>' + b"x" * 50_000_000 + b"</v></c></row>",
        lambda: (b"<x/>" * 100_000 + b"<row/>") * 10,
    ],
    ids=["cells", "fewer cells", "one cell", "between rows"],
)
def test_a_small_workbook_that_would_fill_the_memory_is_refused(filling):
    book = with_xml(b"</sheetData>", filling() + b"</sheetData>")
    tracemalloc.start()
    try:
        plan, (_, peak) = planned({"a.xlsx": book}), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert ("Copy its filled cells" in faults(plan), plan.skus, peak < 20e6) == (True, {}, True)


@pytest.mark.parametrize("heading", ["Product", "Varenavn", "Bezeichnung"])
def test_a_name_column_is_known_by_other_headings_too(heading):
    assert skus(planned({"a.csv": f"Varenummer,{heading},Strekkode\n1,Te,96385074\n"})) == {
        "1": ("Te", ["96385074"], {})
    }


def test_columns_can_be_assigned_and_a_missing_name_column_is_pointed_out():
    table = {"a.csv": "Nr.,Tekst,Code,Cost\n1,Tea,X,#N/A\n"}
    assert "assign one. Read as labels: 'Nr.', 'Tekst'" in planned(table).notes[0]
    plan = planned(table, columns=["sku=nr", "Name = TEKST", "ignore=Cost"])
    assert (skus(plan), faults(plan), plan.notes) == ({"1": ("Tea", [], {"code": "X"})}, "", [])
    assert plan.headers[0].columns == [("Nr.", "sku"), ("Tekst", "name"), ("Code", "label"), ("Cost", "ignore")]
    with pytest.raises(Invalid, match=r"the heading 'Text'\. The headings are: Nr\., Tekst"):
        planned(table, columns=["name=Text"])


@pytest.mark.parametrize("columns", [["name"], ["colour=A"], ["name="], ["name=A", "sku=a"]])
def test_an_assignment_that_means_nothing_is_refused(columns):
    with pytest.raises(ValueError, match="must"):
        parse_columns(columns)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("045,Tea,", "zeros, letter case or spaces, and became SKUs of their own: 045 and 0045."),
        ("ab-1,Tea,", "of their own: ab-1 and AB-1."),
        ("AB -1,Tea,", "of their own: AB -1 and AB-1."),
        ("9,Tea,07310865004703", "more than one SKU: 07310865004703 (9 and AB-1)."),
        ("9,Tea,96385074", "more than one SKU: 96385074 (9 and 96385074)."),
        ("9,Tea,7310865004704", "check digit is wrong, which were kept as they are: 7310865004704 (9)."),
    ],
)
def test_what_may_double_a_product_goes_in_with_a_warning(row, said):
    known = {"0045": [], "AB-1": ["7310865004703"], "96385074": [], "x": [], "X": []}
    plan = planned({"a.csv": f"sku,name,barcode\n{row}\nX,Known,\n"}, known)
    assert (len(plan.skus), faults(plan), [note.endswith(said) for note in plan.notes]) == (2, "", [True])


def test_spellings_of_one_assortment_are_one_unless_the_catalogue_tells_them_apart():
    table = {"a.csv": "sku,name,assortment\n1,a,Oslo East\n2,b,OSLO  EAST\n3,c,Oslo East.\n4,d,bergen\n5,e,a|A\n"}
    plan = planned(table, assortments=["Bergen", "a", "A"])
    members = {name: codes for name, (_, codes) in plan.assortments.items()}
    assert members == {"Oslo East": ["1", "2", "3"], "Bergen": ["4"], "a": ["5"], "A": ["5"]}
    assert "OSLO  EAST as Oslo East; Oslo East. as Oslo East; bergen as Bergen" in plan.notes[0]


def test_a_picture_that_is_folded_into_another_name_is_pointed_out():
    assert planned(["Crackers.webp", "Crackers Side.webp"]).notes == [
        "Pictures whose SKU is not exactly their name or folder: Crackers Side.webp as Crackers."
    ]
