"""Shops' exports, galleries and labelled shelf photos, as their tools write them."""

import io
import json

import pytest
from PIL import Image

from skulens.imports.regions import cut_regions
from tests.support.imports import faults, owners, planned, skus, workbook
from tests.support.pictures import encoded, with_orientation

SHOPIFY = """cola,Cola,Fizz,Size,0.5 l,C-05,'5449000000439,cola.jpg,
cola,,,,1.5 l,C-15,,big.jpg,big.jpg
tea,Tea,,Title,Default Title,T-1,,tea.jpg,
tea,,,,,,,back.jpg,
jam,Jam,,Taste,Plum,J-1,,jam.jpg,
jam,,,,Fig,,96385074,,
jam,,,,Lime,,,,
"""


@pytest.mark.parametrize(
    "header",
    [
        "Handle,Title,Vendor,Option1 Name,Option1 Value,Variant SKU,Variant Barcode,Image Src,Variant Image",
        "URL handle,Title,Vendor,Option1 name,Option1 value,SKU,Barcode,Product image URL,Variant image URL",
    ],
)
def test_a_shopify_variant_is_a_sku_with_the_pictures_that_can_only_be_its_own(header):
    pictures = dict.fromkeys(["cola.jpg", "big.jpg", "tea.jpg", "back.jpg", "jam.jpg"], "")
    plan = planned({"products.csv": f"{header}\n{SHOPIFY}"} | pictures)
    assert skus(plan) == {
        "C-05": ("Cola 0.5 l", ["5449000000439"], {"vendor": "Fizz"}),
        "C-15": ("Cola 1.5 l", [], {"vendor": "Fizz"}),
        "T-1": ("Tea", [], {}),
        "J-1": ("Jam Plum", [], {}),
        "96385074": ("Jam Fig", ["96385074"], {}),
    }
    assert owners(plan) == {"cola.jpg": "C-05", "big.jpg": "C-15", "tea.jpg": "T-1", "back.jpg": "T-1"}
    assert faults(plan) == "products.csv, row 8: Jam Lime has no SKU and no barcode."
    assert plan.notes[-1].endswith("which variant they show: jam.jpg.")


def test_woocommerce_gives_its_variations_and_not_their_parent():
    table = """ID,Type,SKU,"GTIN, UPC, EAN, or ISBN",Name,Images
17,simple,W-1,4006381333931,Pen,"https://shop.invalid/a.jpg, https://shop.invalid/b.jpg"
18,variable,,,Ink,https://shop.invalid/ink.jpg
19,variation,W-2,,Ink - Blue,
"""
    plan = planned({"wc.csv": table, "a.jpg": "", "b.jpg": "", "ink.jpg": ""})
    assert [(code, *own[:2]) for code, own in skus(plan).items()] == [
        ("W-1", "Pen", ["4006381333931"]),
        ("W-2", "Ink - Blue", []),
    ]
    assert (owners(plan), faults(plan), plan.notes[0][-6:]) == ({"a.jpg": "W-1", "b.jpg": "W-1"}, "", ": Ink.")


FEED = [
    ["id", "title", "image link", "additional_image_link", "gtin", "brand"],
    ["G-1", "Jam", "a.jpg", "b.jpg,c.jpg", "96385074", "Nora"],
]
RSS = """<?xml version="1.0"?><rss xmlns:g="http://base.google.com/ns/1.0" version="2.0"><channel><title>Shop</title>
<item><g:id>G-1</g:id><title>Jam</title><g:image_link>a.jpg</g:image_link><g:gtin>96385074</g:gtin><g:brand>Nora</g:brand>
<g:additional_image_link>b.jpg</g:additional_image_link><g:additional_image_link>c.jpg</g:additional_image_link></item>
</channel></rss>"""


@pytest.mark.parametrize(
    "feed", [{"f.txt": "\n".join(map("\t".join, FEED))}, {"f.xlsx": workbook([["Read me"]], FEED)}, {"f.xml": RSS}]
)
def test_a_merchant_feed_is_read_by_its_ids(feed):
    plan = planned(feed | dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"], ""))
    assert (skus(plan), faults(plan)) == ({"G-1": ("Jam", ["96385074"], {"brand": "Nora"})}, "")
    assert list(owners(plan).values()) == ["G-1"] * 3


def test_a_feed_that_is_cut_off_says_where():
    assert "not valid XML after item 1" in faults(planned({"f.xml": RSS[:-10]}))


@pytest.mark.parametrize(("gap", "end"), [("\t", "\n"), (" ", "\r\n"), ("\t", "\t7\n")])
def test_a_gallery_of_pp_shitu_gives_each_picture_its_label(gap, end):
    listed = f"gallery/0/1.jpg{gap}绿茶 500ml{end}\n1/2 b.jpg{gap}红茶{end}"
    plan = planned({"gallery/label.txt": listed, "gallery/0/1.jpg": "", "gallery/1/2 b.jpg": ""})
    assert (owners(plan), faults(plan)) == ({"gallery/0/1.jpg": "绿茶 500ml", "gallery/1/2 b.jpg": "红茶"}, "")


def shelf(orientation=1):
    """It is 600 by 400 when upright, with one red pack at (100, 60, 100, 200)."""
    photo = Image.new("RGB", (600, 400), "grey")
    photo.paste("red", (100, 60, 200, 260))
    stored = photo.rotate({1: 0, 6: 90, 8: 270}[orientation], expand=True)
    return encoded(stored, "PNG", exif=with_orientation(orientation))


def cuts(files):
    """Each reference's SKU, size and number of colours."""
    plan, found = planned(files), []
    for path, staged in plan.pictures.items():
        for each, cut in zip(staged, cut_regions(files[path], [each.picture.region for each in staged]), strict=True):
            picture = Image.open(io.BytesIO(cut))
            found.append((each.sku, picture.size, len(picture.getcolors())))
    return found, plan


THE_PACK = [("P", (100, 200), 1)]
MASK = {"iscrowd": 1, "segmentation": {"size": [400, 600], "counts": []}}


@pytest.mark.parametrize(
    ("orientation", "size", "annotations"),
    [
        (1, (600, 400), [{"bbox": [50, 110, 200, 100], "attributes": {"rotation": 270}}]),
        (1, (600, 400), [{"segmentation": [[100, 60, 200, 60, 150, 260]]}]),
        (1, (600, 400), [MASK | {"bbox": [100, 60, 100, 200]}]),
        (1, (600, 400), [{"bbox": [100, 60, 100, 200]}, MASK | {"bbox": [0, 0, 600, 400]}]),
        (1, (600, 400), [{"bbox": [100, 60, 100, 200]}, {"bbox": [0, 0, 50, 20], "category_id": 2}]),
        (6, (400, 600), [{"bbox": [100, 60, 100, 200]}]),
        (6, (400, 600), [{"bbox": [60, 400, 200, 100]}]),
        (6, (400, 600), [{"bbox": [200 / 3, 90, 200 / 3, 300]}]),
        (8, (400, 600), [{"bbox": [200 / 3, 90, 200 / 3, 300]}]),
    ],
    ids=["rotated", "polygon", "masks", "crowd", "tag", "upright", "stored", "stretched", "stretched, turned left"],
)
def test_a_coco_box_is_cut_where_its_tool_meant(orientation, size, annotations):
    coco = {
        "images": [{"id": 1, "file_name": "s.png", "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "P"}, {"id": 2, "name": "price tag"}],
        "annotations": [{"image_id": 1, "category_id": 1} | each for each in annotations],
    }
    assert cuts({"s.png": shelf(orientation), "boxes.json": json.dumps(coco)})[0] == THE_PACK


YOLO = {
    "train/images/s.png": shelf(6),
    "train/images/empty.png": shelf(),
    "train/labels/s.txt": f"0 0.25 0.4 {1 / 6} 0.5\n1 0.8 0.8 0.1 0.1\n",
}


@pytest.mark.parametrize("names", [{"data.yaml": "names: [P, product]"}, {"classes.txt": "P\nproduct\n"}])
def test_a_yolo_set_gives_its_boxes_and_never_a_whole_photo(names):
    found, plan = cuts(YOLO | names)
    assert (found, list(plan.skus), faults(plan)) == (THE_PACK, ["P"], "")
    assert plan.notes == ["Photos with boxes that were left out, as their class is no SKU: train/images/s.png."]


def test_a_yolo_set_whose_classes_have_no_names_gives_nothing():
    assert ((plan := planned(YOLO)).skus, "Add data.yaml" in faults(plan)) == ({}, True)


def test_a_shops_export_may_have_been_edited_by_hand():
    shopify = "Handle,Title,Option1 Value,Variant SKU\nTEA,Tea,Small,1\ntea.,,Large,2\nrye,,Large,3\n"
    plan = planned({"a.csv": shopify})
    assert [name for name, *_ in skus(plan).values()] == ["Tea Small", "Tea Large", ""]
    assert "no row of their handle has a title: a.csv, row 4" in " ".join(plan.notes)
    assert list(skus(planned({"a.csv": "Name,SKU,Type,ID\nTea,T,variable,1\nSmall,T-1,variation,2\n"}))) == ["T-1"]
