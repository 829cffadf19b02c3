import shutil
import unicodedata

import pytest
from PIL import Image

from skulens_training import audit
from skulens_training.embedding.data import folders
from tests.support.pictures import with_orientation
from tests.support.training import picture, refused, save, write, write_split


def test_a_clean_set_has_no_findings(data):
    found = audit(data)
    assert (found["files"], found["parts"]) == (40, {"train": 24, "val": 0, "test": 16})
    assert found["class_sizes"] == dict.fromkeys("abcd", 10)
    assert [name for name, value in found.items() if isinstance(value, list) and value] == []


def test_duplicates_are_found_within_parts_across_them_and_under_two_skus(tmp_path):
    write_split(tmp_path)
    shutil.copy(tmp_path / "train/a/0.png", tmp_path / "train/a/copy.png")
    shutil.copy(tmp_path / "train/b/0.png", tmp_path / "test/b/copy.png")
    shutil.copy(tmp_path / "train/c/0.png", tmp_path / "train/d/copy.png")
    found = audit(tmp_path)
    assert found["duplicates_within_parts"] == [
        ["train/a/0.png", "train/a/copy.png"],
        ["train/c/0.png", "train/d/copy.png"],
    ]
    assert found["duplicates_across_parts"] == [["test/b/copy.png", "train/b/0.png"]]
    assert found["under_two_skus"] == [["train/c/0.png", "train/d/copy.png"]]
    assert (found["class_sizes"], found["unlabelled"]) == ({"a": 10, "b": 11, "c": 9, "d": 10}, 1)


def test_a_copy_that_is_resized_saved_again_or_rotated_by_a_phone_is_a_near_duplicate(tmp_path):
    original = picture("a", 0)
    save(original.resize((900, 1200)), write(tmp_path) / "a/big.jpg", quality=60)
    save(original, tmp_path / "b/small.webp", quality=90)
    save(original.transpose(Image.Transpose.ROTATE_90), tmp_path / "a/side.JPG", exif=with_orientation(6))
    found = audit(tmp_path)
    assert (
        found["near_duplicates"] == found["under_two_skus"] == [["a/0.png", "a/big.jpg", "a/side.JPG", "b/small.webp"]]
    )


def test_unreadable_files_are_reported_and_skipped(tmp_path):
    write(tmp_path)
    (tmp_path / "a/empty.jpg").touch()
    (tmp_path / "a/cut.png").write_bytes((tmp_path / "a/0.png").read_bytes()[:200])
    (tmp_path / "a/link.jpg").symlink_to("nowhere")
    found = audit(tmp_path)
    assert found["class_sizes"]["a"] == 6
    for finding, (file, word) in zip(
        found["unreadable"], [("a/cut.png", "cut off"), ("a/empty.jpg", "empty"), ("a/link.jpg", "link")], strict=True
    ):
        assert (finding["file"], word in finding["reason"]) == (file, True)


def test_folders_as_people_leave_them(tmp_path):
    write(tmp_path / "Train", ["blåbær", "007", "7"])
    write(tmp_path / "TEST", [unicodedata.normalize("NFD", "blåbær "), "007"], range(6, 8))
    write(tmp_path / "valid", ["7"], [8])
    write(tmp_path / "packshots", ["7"], [9])
    write(tmp_path / "Train/7", ["old"], [0])
    for clutter in ("Train/.DS_Store", "Train/7/Thumbs.db", "Train/7/._0.png", "Train/7/notes.txt"):
        (tmp_path / clutter).write_text("x")
    found = audit(tmp_path)
    assert (found["class_sizes"], found["unreadable"]) == ({"blåbær": 8, "007": 8, "7": 7}, [])
    assert found["parts"] == {"train": 18, "val": 1, "test": 4}
    assert [each["file"] for each in found["skipped"]] == ["packshots", "Train/7/notes.txt", "Train/7/old"]


def test_loose_pictures_have_no_label_and_none_has_one_if_so_asked(tmp_path):
    write(tmp_path, ["", "monday/aisle 1"])
    assert audit(tmp_path)["unlabelled"] == 6
    assert audit(tmp_path, labels=False)["parts"] == {"train": 12, "val": 0, "test": 0}


def test_a_class_may_be_named_train(tmp_path):
    assert audit(write(tmp_path, ["bus", "test", "train"]))["class_sizes"] == {"bus": 6, "test": 6, "train": 6}


def test_the_studys_filter_and_split(tmp_path):
    for sku, size in {"few": 19, "least": 20, "most": 40, "many": 41}.items():
        write(tmp_path, [sku], range(size))
    assert audit(tmp_path)["filtered_skus"] == []
    found = audit(tmp_path, min_images=20, max_images=40, test_share=0.05, val_share=0.05)
    assert (found["filtered_skus"], found["parts"]) == (["few", "many"], {"train": 54, "val": 3, "test": 3})


def test_a_photo_in_two_parts_is_reported(tmp_path):
    for i, name in enumerate(["train/a/p1__0", "test/a/p1__1", "test/a/p2__0"]):
        save(picture("a", i), tmp_path / f"{name}.png")
    assert audit(tmp_path, group_by="__")["groups_across_parts"] == ["p1"]


@pytest.mark.parametrize(
    ("skus", "settings", "code", "cause"),
    [
        ([], {}, "no_dataset", "is not a folder"),
        (["one/too deep"], {}, "too_few_images", "one/too deep was skipped: pictures must lie directly"),
        (["test/a"], {}, "no_dataset", "no train folder"),
        (["a"], {"min_images": 7}, "too_few_skus", "from 6 to 6 pictures"),
        (["a"], {"group_by": "__"}, "no_groups", "no file's name"),
        (["a", "b", "c"], {}, "too_many_images", "more than 12 files"),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause(tmp_path, monkeypatch, skus, settings, code, cause):
    monkeypatch.setattr(folders, "MAX_FILES", 12)
    with refused(code, cause):
        audit(write(tmp_path / "set", skus), **settings)
