"""YOLO sets, as labelling tools write them."""

import pytest

from tests.support.boxes import blank, coco
from tests.support.pictures import with_orientation

PHOTO = blank()
ROWS = "0 0.125 0.4 0.15 0.4\n1 0.875 0.5 0.25 1\n"
BOXES = [("007", [10, 20, 30, 40]), ("Blåbær", [150, 0, 50, 100])]
NAMES = {"classes.txt": "007\nBlåbær\n"}


def boxes_of(photo):
    return list(zip(photo.labels, photo.boxes.round(2).tolist(), strict=True))


@pytest.mark.parametrize(
    ("photo", "labels"),
    [
        ("images/{}/a.jpg", "labels/{}/a.txt"),
        ("{}/images/a.jpg", "{}/labels/a.txt"),
        ("set/{}/Images/A.JPG", "set/{}/Labels/a.TXT"),
        ("obj_{}_data/a.b.jpg", "obj_{}_data/a.b.txt"),
        ("JPEGImages/{}/a.jpg", "annotations/{}/a.jpg.txt"),
    ],
)
def test_labels_find_their_photo_and_its_part(read, photo, labels):
    files = {photo.format(part): PHOTO for part in ("train", "valid")} | NAMES
    found = read(files | {labels.format("train"): ROWS, labels.format("valid"): ROWS.splitlines()[0]})
    assert (found.format, found.problems) == ("YOLO", [])
    assert [(photo.part, boxes_of(photo)) for photo in found.photos] == [("train", BOXES), ("val", BOXES[:1])]


@pytest.mark.parametrize(
    "names",
    [
        {"data.yaml": "train: ../train/images\nnc: 2\nnames: [007, 'Blåbær']"},
        {"set.YML": "\ufeffpath: C:\\sets\r\nnames:\r\n  1: Blåbær\r\n  0: 007\r\n", "classes.txt": "a\nb"},
        {"obj.names": "007\r\nBlåbær\r\n\r\n".encode("cp1252")},
        {"labels/classes.txt": "007\nBlåbær".encode("utf-16"), "other/classes.txt": "a\nb"},
    ],
)
def test_classes_are_named_in_many_ways(read, names):
    found = read({"images/a.jpg": PHOTO, "labels/a.txt": ROWS, "README.txt": "Exported."} | names)
    assert (boxes_of(found.photos[0]), found.problems) == (BOXES, [])


def test_classes_with_no_names_go_by_number_unless_there_is_one(read):
    assert read({"a.jpg": PHOTO, "a.txt": ROWS}).photos[0].labels == ["0", "1"]
    assert read({"a.jpg": PHOTO, "a.txt": ROWS.replace("\n1", "\n0")}).photos[0].labels == [None, None]


@pytest.mark.parametrize(
    "row",
    [
        "\ufeff0\t0.125\t0.4\t0.15\t0.4\r\n\r\n",
        "# class x y w h\n0.0 1.25e-1 .4 .15 .4 0.93",
        "0 0,125 0,4 0,15 0,4",
        "0,0.125,0.4,0.15,0.4",
        "0, 0.125, 0.4, 0.15, 0.4",
        "0 0.05 0.3 0.1 0.2 0.2 0.5 0.15 0.6",
        "0 0.05 0.2 0.2 0.3 0.1 0.6",
    ],
)
def test_a_row_may_be_a_box_an_oriented_box_or_a_polygon(read, row):
    found = read({"a.jpg": PHOTO, "a.txt": row} | NAMES)
    assert (boxes_of(found.photos[0]), found.problems) == (BOXES[:1], [])


def test_keypoints_are_not_a_polygon(read):
    files = {"a.jpg": PHOTO, "a.txt": "0 0.125 0.4 0.15 0.4 0.9 0.9", "data.yaml": "kpt_shape: [1, 2]\nnames: [007]"}
    assert boxes_of(read(files).photos[0]) == BOXES[:1]


def test_fractions_are_of_the_upright_photo(read):
    (photo,) = read({"a.jpg": blank((100, 200), exif=with_orientation(6)), "a.txt": ROWS} | NAMES).photos
    assert (photo.size, boxes_of(photo)) == ((200, 100), BOXES)


def test_lists_of_photos_give_the_parts(read):
    files = {f"obj/{name}.{suffix}": content for name in "abc" for suffix, content in (("jpg", PHOTO), ("txt", ROWS))}
    found = read(files | {"train.txt": "data\\obj\\a.jpg\r\n../gone.jpg", "valid.txt": "./obj/a.jpg\n./obj/b.jpg"})
    assert [photo.part for photo in found.photos] == ["train", "val", None]


def test_a_photo_with_no_labels_is_background_only_among_labelled_ones(read):
    files = dict.fromkeys(["train/a.jpg", "train/b.jpg", "train/c.jpg", "test/d.jpg"], PHOTO)
    found = read(files | {"train/a.txt": ROWS, "train/b.txt": "", "val/c.txt": ROWS, "train/e.txt": ROWS})
    assert [photo.boxes.shape for photo in found.photos] == [(2, 4), (0, 4), (0, 4)]
    assert list(map(str, found.problems)) == [
        "test/d.jpg: No photo in its folder has labels, so it is left out.",
        "train/e.txt: No photo has its name.",
        "val/c.txt: No photo in its part has its name.",
    ]


def test_bad_rows_are_named_and_the_rest_is_read(read):
    bad = ["milk 0.5 0.5 0.1 0.1", "0 0.5 0.5", "0 100 50 20 20", "0.5 0.5 0.5 0.1 0.1", "0 nan 0 0 0", "7 .5 .5 .1 .1"]
    files = {"a.jpg": PHOTO, "a.txt": ROWS + "\n".join(bad), "b.jpg": PHOTO, "b.txt": bad[2], "data.yaml": "names: [a"}
    found = read(files | NAMES)
    assert [boxes_of(photo) for photo in found.photos] == [[*BOXES, (None, [90, 45, 20, 10])]]
    places = [*(("a.txt", row) for row in range(3, 9)), ("b.jpg", None), ("b.txt", 1), ("data.yaml", None)]
    assert [(problem.file, problem.row) for problem in found.problems] == places
    assert "not pixels" in found.problems[2].detail


def test_other_folders_are_no_set_and_coco_goes_first(read):
    others = {"milk/a.jpg": PHOTO, "milk/a.txt": "1 litre of milk", "skus.json": '{"images": []}', "x.json": "{"}
    assert read(others | NAMES) is None
    assert read({"a.jpg": PHOTO, "a.txt": ROWS, "a.json": coco({"a.jpg": BOXES})}).format == "COCO"
