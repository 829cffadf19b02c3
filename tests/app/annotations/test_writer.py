import numpy as np

from skulens.annotations import AnnotatedPhoto, read_annotations, write_coco
from tests.support.boxes import blank, written


def test_a_written_set_is_read_back_as_it_was(tmp_path):
    written(tmp_path, {f"{i}.jpg": blank() for i in range(3)})
    boxes, labels = np.array([[0, 0, 50, 25], [50, 50, 25, 25], [100, 0, 100, 100]], np.float32), ["gap", None, "007"]
    photos = [
        AnnotatedPhoto(
            path=tmp_path / f"{i}.jpg",
            size=(200, 100),
            boxes=boxes[i:],
            labels=labels[i:],
            crowds=boxes[:i],
            part=part,
            group=f"Øst / {i // 2}",
        )
        for i, part in enumerate(["train", None, "test"])
    ]
    write_coco(tmp_path, photos)
    found = read_annotations(tmp_path)
    np.testing.assert_equal(list(map(vars, found.photos)), list(map(vars, photos)))
    assert found.problems == found.notes == []
