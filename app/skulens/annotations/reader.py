"""The choice of a folder's format."""

from pathlib import Path

from skulens.annotations.coco import read_coco
from skulens.annotations.files import Files
from skulens.annotations.records import Annotations
from skulens.annotations.yolo import read_yolo


def read_annotations(folder: Path) -> Annotations | None:
    """Return the photos and boxes in a folder, or None if it holds neither a COCO nor a YOLO set.

    What cannot be used is listed in `problems`, so `photos` may be empty. Only the photos' headers are read. A folder
    with both formats is read as COCO. Raises `TrainingError` if the set as a whole is over a limit.
    """
    files = Files(folder)
    coco = read_coco(files)
    return coco if coco and coco.photos else read_yolo(files) or coco
