import pytest

from skulens.imports.entries import Region
from tests.support.imports import faults, planned, skus

ROWS = """\
"gs://shop/a.jpg","a","north","007","packagedgoods-v1","Tea, green","style=leaf,size=s,size=m",
gs://shop/b.jpg,,south,007,packagedgoods-v1,Ignored,,"10,20,50,20,50,80,10,80"
gs://shop/b.jpg,,south,008,packagedgoods-v1,,,0.5,0.25,1.0,0.75
gs://shop/b.jpg,,south,009,packagedgoods-v1,,,"1,2,3"
gs://shop/b.jpg,,south,,packagedgoods-v1
"""
HEADER = "image-uri,image-id,product-set-id,product-id,product-category,product-display-name,labels,bounding-poly\n"


@pytest.mark.parametrize("header", ["", HEADER])
def test_product_sets_become_assortments_and_polygons_boxes(header):
    plan = planned({"bulk.csv": header + ROWS, "shop/a.jpg": "", "shop/b.jpg": ""})
    category = {"product-category": "packagedgoods-v1"}
    assert skus(plan) == {
        "007": ("Tea, green", [], {"style": "leaf", "size": "s, m"} | category),
        "008": ("", [], category),
    }
    assert {name: codes for name, (_, codes) in plan.assortments.items()} == {"north": ["007"], "south": ["007", "008"]}
    assert [each.picture.region for own in plan.pictures.values() for each in own] == [
        None,
        Region((10, 20, 40, 60)),
        Region((0.5, 0.25, 0.5, 0.5), relative=True),
    ]
    assert [fault.location.row - bool(header) for fault in plan.issues] == [4, 5], faults(plan)


def test_a_table_whose_rows_look_like_googles_is_still_a_table():
    plan = planned({"a.csv": "sku,name,size,brand,category\n1,Ball,s,x,toys\n"})
    assert skus(plan)["1"][0] == "Ball"
