import pytest

from skulens.annotations import AnnotatedPhoto
from skulens.vision.boxes import as_boxes
from skulens_training import TrainingError
from skulens_training.detection.split import split_photos


@pytest.fixture
def photo(tmp_path):
    def make(name, *, group=None, part=None, content=None, boxes=1):
        path = tmp_path / f"{name}.jpg"
        path.write_text(str(name if content is None else content))
        found = as_boxes([(0, 0, 5, 5)] * boxes)
        return AnnotatedPhoto(
            path=path, size=(9, 9), boxes=found, labels=[], crowds=as_boxes([]), part=part, group=str(group or name)
        )

    return make


def test_groups_stay_whole_and_the_order_does_not_matter(photo):
    photos = [photo(i, group=f"shelf {i // 3}") for i in range(48)]
    split = split_photos(photos)
    assert (len(split.train), len(split.held_out)) == (42, 6)
    assert not {each.group for each in split.train} & {each.group for each in split.held_out}
    assert split_photos(photos[::-1])[2:] == split[2:]


def test_what_was_trained_on_is_seldom_held_out_when_the_set_has_grown(photo):
    photos = [photo(i) for i in range(200)]
    before, after = split_photos(photos[:100]), split_photos(photos)
    assert len(set(before.train) & set(after.held_out)) <= len(after.held_out) / 6


def test_a_sets_own_parts_are_kept_and_a_copy_of_a_held_out_photo_is_not_trained_on(photo):
    train, copy, val, test = photo(1, part="train"), photo(2, content=3), photo(3, part="val"), photo(4, part="test")
    assert split_photos([train, copy, val, test])[:2] == ([train], [val])


def test_scans_of_one_shelf_are_still_split(photo):
    split = split_photos([photo(i, group="one shelf") for i in range(8)])
    assert (len(split.train), len(split.held_out)) == (7, 1)


@pytest.mark.parametrize("others", [[], [{"boxes": 0}], [{"content": 0}]])
def test_one_photo_with_boxes_is_too_few(photo, others):
    with pytest.raises(TrainingError, match="at least two different photos with boxes"):
        split_photos([photo(0), *(photo(1, **options) for options in others)])
