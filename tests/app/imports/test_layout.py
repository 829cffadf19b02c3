import pytest

from tests.support.imports import faults, owners, planned

KNOWN = {"001": [], "milk": ["036000291452"]}


@pytest.mark.parametrize(
    "expected",
    [
        {"007/a.jpg": "007", "007/b": "007", "牛奶/正面.png": "牛奶", "bla\u030a/1.png": "blå"},
        {"x/y/003/001.jpg": "003", "x/y/ost ø/1.jpg": "ost ø"},
        {"products/009/1.jpg": "009"},
        {"009/front.jpg": "009", "009/IMG_1234.jpg": "009"},
        {"009/009_a.jpg": "009"},
        {"milk/123.jpg": "milk"},
        {"0036000291452/a.jpg": "milk", "b/a.jpg": "b", "001.jpg": "001"},
        {"A-100.jpg": "A-100", "A-101.JPG.jpg": "A-101", "A-100_back.jpg": "A-100", "A-101 (2).png": "A-101"},
        {"B-1.jpg": "B-1", "B-2.jpg": "B-2", "C.jpg": "C", "C_2.jpg": "C", "001_1.jpg": "001"},
        {"uke 52/A-100.jpg": "A-100", "uke 52/A-200.jpg": "A-200"},
        {"packshots/tea.jpg": "tea", "packshots/00036000291452_front.png": "milk"},
        {"96385074_1.jpg": "96385074", "00000096385074_2.jpg": "96385074"},
    ],
)
def test_a_picture_belongs_to_its_folder_or_to_the_sku_in_its_name(expected):
    plan = planned(list(expected), KNOWN)
    assert (owners(plan), faults(plan)) == (expected, "")
    again = planned(list(expected), {code: draft.barcodes for code, draft in plan.skus.items()} | KNOWN)
    assert owners(again) == expected


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        (["stuff/tea.jpg", "stuff/coffee.jpg"], "could be one SKU"),
        (["003/002.jpg"], "could be one SKU"),
        (["train/a/1.jpg", "test/a/1.jpg"], "below"),
        (["IMG_0001.jpg", "front.jpg"], "no SKU or barcode"),
        (["牛奶/1.jpg".encode("gbk").decode("cp850")], "alphabet"),
    ],
)
def test_what_is_ambiguous_is_not_guessed(paths, cause):
    assert (owners(plan := planned(paths, KNOWN)), cause in faults(plan)) == ({}, True)


def test_a_layout_settles_it():
    paths = ["dairy/a/1.jpg", "tea/b/2.jpg"]
    assert [list(owners(planned(paths, layout=it)).values()) for it in ("folders", "names")] == [["a", "b"], ["1", "2"]]


def test_beside_a_table_pictures_make_no_sku():
    pictures = ["tea/ab-1.jpg", "tea/7038010000737.jpg", "AB-2/x.jpg", "003/001.jpg", "logo.png", "notes.pdf"]
    plan = planned({"t.csv": "sku,name,ean\nAB-1,x,\nAB-2,y,7038010000737\n"} | dict.fromkeys(pictures, ""), KNOWN)
    assert owners(plan) == dict(zip(pictures, ["AB-1", "AB-2", "AB-2"], strict=False))
    assert ([fault.location.file for fault in plan.issues], "notes.pdf" in plan.notes[0]) == (pictures[3:5], True)
