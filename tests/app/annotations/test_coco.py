"""COCO sets, as labelling tools write them."""

import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from skulens.annotations import limits
from skulens.recipes.errors import TrainingError
from skulens.vision.decoder import decoded
from tests.support.boxes import blank, coco
from tests.support.pictures import encoded, with_orientation

BOXES = [("007", [10, 20, 30, 40]), ("Blåbær", [150, 0, 50, 100])]
PHOTO = blank()


def boxes_of(photo):
    return list(zip(photo.labels, photo.boxes.round(2).tolist(), strict=True))


@pytest.mark.parametrize(
    ("file", "given", "photo"),
    [
        ("annotations.json", "a.jpg", "a.jpg"),
        ("annotations/instances_default.json", "a.jpg", "images/default/a.jpg"),
        ("test set/annotations/instances_train2017.json", "a.jpg", "test set/train2017/a.jpg"),
        ("result.json", "images\\1f-a.jpg", "images/1f-a.jpg"),
        ("result.json", "../../label-studio/media/upload/1/a%20b.jpg", "images/a b.jpg"),
        ("result.json", "https://example.com/shelves/a.jpg?token=1.2", "a.jpg"),
        ("COCO.JSON", "C:\\Users\\me\\Hylle-å.jpg", "photos/hylle-a\u030a.JPG"),
        ("a.json", "a.png", "a.jpg"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_photo_is_found_wherever_the_tool_put_it(read, file, given, photo, encoding):
    clutter = {f"__MACOSX/{photo}": b"junk", "._a.json": b'"image_id"'}
    found = read({file: coco({given: BOXES}).encode(encoding), photo: PHOTO} | clutter)
    (only,) = found.photos
    assert (found.format, found.problems, boxes_of(only), only.size, only.part) == ("COCO", [], BOXES, (200, 100), None)


def test_parts_come_from_files_and_folders_and_copies_share_a_group(read):
    copies = ["a_jpg.rf.01ab.jpg", "a_jpg.rf.02cd.jpg"]
    parts = {"train": copies, "valid": ["b.jpg"], "test": ["b.jpg"]}
    files = {f"{part}/_annotations.coco.json": coco(dict.fromkeys(names, BOXES)) for part, names in parts.items()}
    found = read(files | {f"{part}/{name}": PHOTO for part, names in parts.items() for name in names})
    expected = [("test", "test/b.jpg"), ("train", "a_jpg"), ("train", "a_jpg"), ("val", "valid/b.jpg")]
    assert [(photo.part, photo.group) for photo in found.photos] == expected

    files = {f"annotations/instances_{part}.json": coco({"1.jpg": BOXES[:n]}) for n, part in ((1, "train"), (2, "val"))}
    captions = {"annotations/captions_val.json": json.dumps({"images": [], "annotations": [{"caption": "A shelf"}]})}
    found = read(files | captions | {"train2017/1.jpg": PHOTO, "val2017/1.jpg": PHOTO})
    assert ([(photo.part, len(photo.boxes)) for photo in found.photos], found.problems) == (
        [("train", 1), ("val", 2)],
        [],
    )


def test_a_photo_that_is_listed_twice_is_read_once(read):
    files = {"all.json": coco({"a.jpg": BOXES, "b.jpg": BOXES}), "a.jpg": PHOTO, "b.jpg": PHOTO}
    found = read(files | {"train.json": coco({"a.jpg": BOXES}), "val.json": coco({"a.jpg": BOXES, "b.jpg": BOXES})})
    assert [photo.part for photo in found.photos] == ["train", "val"]
    assert list(map(str, found.problems)) == [
        "val.json: a.jpg already has its boxes and its part from train.json, and keeps those."
    ]


def test_a_path_never_leads_out_of_the_folder(read, tmp_path):
    (tmp_path / "outside.jpg").write_bytes(PHOTO)
    found = read({"a.json": coco({"../outside.jpg": BOXES, str(tmp_path / "outside.jpg"): BOXES})})
    assert found.photos == []
    assert ["is not in the set" in problem.detail for problem in found.problems] == [True, True]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool", ["upright", "states the stored size", "ignores EXIF"])
@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_a_box_lies_on_its_product_in_a_turned_and_resized_photo(read, orientation, tool, format):
    stored = Image.new("RGB", (200, 100), "black")
    stored.paste("white", (130, 10, 190, 40))
    photo = encoded(stored, format, exif=with_orientation(orientation))
    with decoded(io.BytesIO(photo)) as upright:
        left, top, right, bottom = upright.convert("L").point(lambda level: level > 127).getbbox()
    true = [left, top, right - left, bottom - top]
    drawn = [130, 10, 60, 30] if tool == "ignores EXIF" else true
    size = (200, 400) if tool == "upright" else (400, 200)
    found = read({"a.jpg": photo, "a.json": coco({"a.jpg": [("a", [2 * value for value in drawn])]}, size=size)})
    assert (found.photos[0].size, boxes_of(found.photos[0])) == ((100, 200), [("a", true)])
    assert len(found.notes) == (tool != "upright")


def test_boxes_of_another_photo_are_refused(read):
    found = read({"a.json": coco({"a.jpg": BOXES}, size=(100, 200)), "a.jpg": PHOTO})
    assert found.photos == []
    assert "drawn on 100 x 200 pixels, and upright it has 200 x 100" in found.problems[0].detail


def test_a_box_means_what_its_tool_meant(read):
    cvat = {"occluded": False}
    boxes = [
        ("a", [80, 40, 40, 20], {"attributes": cvat | {"rotation": 90.0}}),
        ("a", [], {"segmentation": [[0, 0, 20, 5, 10, 30]]}),
        ("a", [50, 50, -10, -20]),
        ("a", ["190", "-5", "30", "25"]),
        ("a", [1, 1, 5, 5], {"iscrowd": 1, "segmentation": {"counts": []}, "attributes": cvat}),
        ("a", [2, 2, 90, 90], {"iscrowd": 1, "segmentation": {"counts": []}}),
    ]
    (photo,) = read({"a.json": coco({"a.jpg": boxes}), "a.jpg": PHOTO}).photos
    expected = [[90, 30, 20, 40], [0, 0, 20, 30], [40, 30, 10, 20], [190, 0, 10, 20], [1, 1, 5, 5]]
    assert (photo.boxes.round(2).tolist(), photo.crowds.round(2).tolist()) == (expected, [[2, 2, 90, 90]])

    found = read({"a.json": coco({"a.jpg": [(*box, {"iscrowd": 1}) for box in BOXES]}), "a.jpg": PHOTO})
    assert (boxes_of(found.photos[0]), len(found.photos[0].crowds), len(found.notes)) == (BOXES, 0, 1)


def test_a_class_that_names_no_sku_gives_no_label(read):
    names = ["Products", "object", "UNKNOWN", "unknown_product", "Price-Tag", " s ", "0"]
    found = read({"a.json": coco({"a.jpg": [(name, [i, 0, 5, 5]) for i, name in enumerate(names)]}), "a.jpg": PHOTO})
    assert found.photos[0].labels == [None, None, None, None, "s", "0"]
    assert found.notes == ["The class 'Price-Tag' is no product, so its boxes are left out: 1."]


def test_bad_rows_are_named_and_the_rest_is_read(read, monkeypatch):
    monkeypatch.setattr(limits, "BOXES_PER_PHOTO", 6)
    bad = [("x", [1]), ("x", [300, 0, 5, 5]), ("x", [5, 5, 0, 9]), ("x", [0, 0, 9, 9], {"image_id": 77}), BOXES[0]]
    photos = {"a.jpg": [*BOXES, *bad, ("x", [0, 0, 8, 8], {"category_id": 77})], "b.jpg": bad[:1], "c.jpg": []}
    photos |= {"d.jpg": BOXES, "e.jpg": BOXES, "f.jpg": BOXES * 4}
    files = dict.fromkeys(["a.jpg", "b.jpg", "c.jpg", "f.jpg"], PHOTO) | {"d.jpg": b"text"}
    found = read(files | {"a.json": coco(photos), "cut.json": coco(photos)[:-50]})
    assert [boxes_of(photo) for photo in found.photos] == [[*BOXES, (None, [0, 0, 8, 8])], []]
    expected = [
        "a.json: The photo 'e.jpg' is not in the set.",
        "a.json, row 3: An annotation needs",
        "a.json, row 4: The box on a.jpg is outside.",
        "a.json, row 5: The box on a.jpg is less than a pixel",
        "a.json, row 6: No image has the id 77.",
        "a.json, row 7: It repeats the box of row 1.",
        "a.json, row 8: No category has the id '77'",
        "a.json, row 9: An annotation needs",
        "b.jpg: None of its boxes could be read",
        "cut.json: It cannot be read as COCO (invalid JSON",
        "d.jpg: The file is not an image",
        "f.jpg: It has 8 boxes; the limit is 6.",
    ]
    assert [str(problem)[: len(start)] for problem, start in zip(found.problems, expected, strict=True)] == expected


@pytest.mark.parametrize(("limit", "code"), [("FILES", "too_many_images"), ("BOXES", "too_many_boxes")])
def test_a_set_over_a_limit_is_refused(read, monkeypatch, limit, code):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(TrainingError) as refusal:
        read({"a.json": coco({"a.jpg": BOXES}), "a.jpg": PHOTO})
    assert refusal.value.code == code


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda values: st.lists(values, max_size=5) | st.dictionaries(st.sampled_from(["rotation", "id"]), values),
    max_leaves=6,
)
FIELDS = {
    "images": ["id", "file_name", "width", "height", "group"],
    "categories": ["id", "name", "sku"],
    "annotations": ["image_id", "category_id", "bbox", "iscrowd", "segmentation", "attributes"],
}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from([(k, f) for k, fields in FIELDS.items() for f in fields]), VALUES), max_size=3)
)
def test_no_value_in_one_entry_spoils_another(read, changes):
    document = json.loads(coco({"a.jpg": BOXES[:1], "b.jpg": BOXES[1:]}))
    document["images"][1]["id"] = document["annotations"][1]["image_id"] = "the second"
    for (key, field), value in changes:
        document[key][0][field] = value
    found = read({"a.json": json.dumps(document), "a.jpg": PHOTO, "b.jpg": PHOTO})
    assert found.photos[-1].boxes.tolist() == [BOXES[1][1]]
    for photo in found.photos:
        assert (photo.boxes >= 0).all()
        assert (photo.boxes[:, :2] + photo.boxes[:, 2:] <= np.array(photo.size) + 1e-3).all()
