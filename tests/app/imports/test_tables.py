import csv
import io
import re
from datetime import date
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skulens.core import limits
from tests.support.imports import faults, owners, planned, skus, workbook

CLEAN = 'sku,name,barcode,brand\n007,"Blåbær, 225 g",036000291452,Nora\n008,Te,,\n'
READ = {"007": ("Blåbær, 225 g", ["036000291452"], {"brand": "Nora"}), "008": ("Te", [], {})}
ROWS = list(csv.reader(io.StringIO(CLEAN)))


def joined(separator):
    return "".join(separator.join(row) + "\r\n" for row in ROWS)


def declaring(size):
    """A workbook whose sheet gives this as its size."""
    with ZipFile(io.BytesIO(workbook(ROWS))) as book, ZipFile(packed := io.BytesIO(), "w") as changed:
        parts = {name: book.read(name) for name in book.namelist()}
        sheet = "xl/worksheets/sheet1.xml"
        parts[sheet], count = re.subn(rb"<dimension [^>]*>", size, parts[sheet])
        assert count == 1
        for name, content in parts.items():
            changed.writestr(name, content)
    return packed.getvalue()


AS_SAVED = {
    "clean": CLEAN,
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "spaces": joined(" ; "),
    "separator line": "sep=;\n" + joined(";"),
    "UTF-8 with its mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": joined("\t").encode("utf-16"),
    "Windows": CLEAN.encode("cp1252"),
    "Windows, far down": ("\n" * 300_000 + CLEAN).encode("cp1252"),
    "macOS letters": CLEAN.replace("å", "a\u030a").replace("\n", "\r"),
    "title": "SKU\nRange, week 52; all stores\n\n" + joined(";"),
    "letter case": CLEAN.replace("sku,name,barcode,brand", "SKU, Product Name ,EAN-13,BRAND"),
    "blank rows and columns": "".join(f";{row};;\n;;;;\n" for row in joined(";").splitlines()),
    "repeated header": CLEAN + CLEAN,
    "kept as text": CLEAN.replace("007", '="007"').replace("008", "'008"),
    "barcode as a number": CLEAN.replace("036000291452", "36000291452.0"),
    "barcode in thousands": CLEAN.replace("036000291452", '"36,000,291,452"'),
    "workbook": workbook(ROWS),
    "workbook of no declared size": declaring(b""),
    "workbook declared as one cell": declaring(b'<dimension ref="A1"/>'),
    "workbook declared as the whole grid": declaring(b'<dimension ref="A1:XFD1048576"/>'),
    "workbook declared as starting further in": declaring(b'<dimension ref="C2:C2"/>'),
    "workbook whose declared size is no range": declaring(b'<dimension ref="A1:@0"/>'),
    "workbook with a cover and a title": workbook([["Notes"]], [["Week 52"], [], *ROWS]),
    "workbook of numbers": workbook(
        [ROWS[0], [7, "Blåbær,\n225 g", 36000291452, "Nora"], [8.0, "Te"]], formats={"A2": "000", "A3": "000"}
    ),
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_table_as_people_save_it_gives_the_clean_ones_result(content):
    plan = planned({"skus": content})
    assert (skus(plan), faults(plan)) == (READ, "")


@given(
    st.dictionaries(
        st.from_regex(r"0{0,2}[1-9][A-Z/]{0,3}", fullmatch=True), st.text('ab,;|"å =', min_size=1), min_size=1
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_wrote_is_read_back(names, separator, encoding):
    names = {code: f"x{name}x" for code, name in names.items()}
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("sku", "name"), *names.items()])
    assert skus(planned({"a.csv": text.getvalue().encode(encoding)})) == {c: (n, [], {}) for c, n in names.items()}


def test_a_guessed_alphabet_is_shown_and_another_can_be_given():
    content = {"a.csv": "sku,name\n1,Żółty ser\n".encode("cp1250")}
    assert "Western European: '1,¯ó³ty ser'" in planned(content).notes[0]
    assert (skus(plan := planned(content, encoding="windows-1250"))["1"][0], plan.notes) == ("Żółty ser", [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",Nameless,", "no SKU"),
        ("5.57E+10,Milk,", "spreadsheet has damaged"),
        ("#N/A,Milk,", "formula's error"),
        ('9,"Milk,', "quotation mark"),
        ("9,Milk, 1 l,,x", "5 cells under 3 headings"),
        ("1,Other,", "'Other' here, and 'Tea' in a.csv, row 2"),
        ("../9,Milk,", "'.' or '..'"),
        (f"9,{'x' * 501},", "at most 500"),
        ("Dairy,,", "heading or a total"),
        ("Total,2,", "heading or a total"),
        ("7,Milk,", "007 without its zeros"),
    ],
)
def test_a_bad_row_is_reported_with_its_place_and_the_rest_goes_in(row, cause):
    plan = planned({"a.csv": f'sku,name,barcode\n1,Tea,\n\n{row}\n2,"Coffee",\n'}, known={"007": []})
    assert list(plan.skus) == ["1", "2"]
    assert re.fullmatch(f"a.csv, row 4: .*{re.escape(cause)}.*", faults(plan))


@pytest.mark.parametrize("cell", ["5.57E+10", "5,57E+10", 10**17 + 1])
def test_a_rounded_barcode_is_named_as_such_and_its_sku_goes_in_without_it(cell):
    plan = planned({"a.xlsx": workbook([["sku", "name", "ean"], ["1", "Tea", cell]])})
    assert (skus(plan), "row 2: " in faults(plan), "spreadsheet has damaged" in faults(plan)) == (
        {"1": ("Tea", [], {})},
        True,
        True,
    )


def test_a_workbook_is_read_as_it_is_shown():
    rows = [
        ["sku", "name", "since", "price", "share"],
        [1234, "Tea", date(2026, 1, 2), 9.5, 0.07],
        [date(2026, 1, 2), "x"],
    ]
    plan = planned({"a.xlsx": workbook(rows, formats={"A2": r"000\-000", "D2": "0.00", "E2": "0%"})})
    assert skus(plan) == {"001-234": ("Tea", [], {"since": "2026-01-02", "price": "9.50", "share": "7%"})}
    assert "a.xlsx, Sheet, row 3: A spreadsheet has made the SKU a date" in faults(plan)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("007,Tea\n", "No row has a column headed sku"),
        ("sku,SKU,name\n1,2,x\n", "Two columns are headed"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as .xlsx"),
        (workbook(ROWS)[:-200], "damaged"),
        (b"sku,name\n1,\x81\x8d\n", "Save it as CSV UTF-8"),
    ],
)
def test_an_unusable_table_says_why(content, cause):
    assert (skus(plan := planned({"a.csv": content})), cause in faults(plan)) == ({}, True)


@pytest.mark.parametrize("cell", ["{", "[1]", "7", '{"sku": 7}', '{"pictures": [{}]}'])
def test_an_exports_json_that_was_changed_is_reported(cell):
    plan = planned({"a.xlsx": workbook([["sku", "skulens json"], ["1", cell], ["2", '{"sku": "2", "name": " x"}']])})
    assert (list(plan.skus), "row 2: The cell under `skulens json`" in faults(plan)) == (["2"], True)


def test_a_table_past_a_limit_says_so(monkeypatch):
    for limit, cause in [("IMPORT_ROWS", "2 rows"), ("IMPORT_COLUMNS", "2 columns"), ("TABLE_BYTES", "the limit")]:
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, 2)
            assert cause in faults(planned({"a.csv": CLEAN}))


def test_rows_of_one_sku_add_up_and_a_barcode_can_stand_for_it():
    table = "code,title,ean,upc,image 1,image 2,assortment\n1,Tea,7038010000737,,a.jpg;b.jpg,c,x|y\n"
    table += "1,,,036000291452,d.jpg,,z\n"
    others = "barcode,name\n0036000291452,\n4006381333931,Pen\n96385074,Gum\n"
    pictures = dict.fromkeys(["a.jpg", "b.jpg", "c.png", "d.jpg"], "")
    plan = planned({"by barcode.csv": others, "t.csv": table} | pictures, known={"pen": ["04006381333931"]})
    assert (list(plan.skus), faults(plan), set(owners(plan).values())) == (["1", "pen", "96385074"], "", {"1"})
    assert (len(plan.pictures), list(plan.assortments)) == (4, ["x", "y", "z"])


@pytest.mark.parametrize(
    "written",
    [
        "bilder/blå.jpg",
        "BILDER\\Blå.JPG",
        "./bilder/blå.jpg",
        "blå",
        "C:\\Users\\me\\bilder\\blå.jpg",
        "gs://b/bilder/bl%C3%A5.jpg",
    ],
)
def test_a_picture_is_found_however_its_path_is_written(written):
    plan = planned({"export/t.csv": f"sku,image\n1,{written}\n", "export/bilder/bla\u030a.jpg": ""})
    assert (list(owners(plan).values()), faults(plan)) == (["1"], "")


def test_a_picture_that_is_missing_or_could_be_two_is_not_guessed():
    table = "sku,image\n1,front.jpg\n2,none.jpg\n3,https://example.invalid/x.jpg\n4,C:/4/top.jpg\n5,C:/5/top.jpg\n"
    plan = planned({"t.csv": table, "a/front.jpg": "", "b/front.jpg": "", "top.jpg": ""})
    assert owners(plan) == {"top.jpg": "4"}
    assert re.search(
        "row 2.*could be a/front.jpg or b/.*\n.*not in the upload.*\n.*fetches no URL.*\n.*row 6", faults(plan)
    )
