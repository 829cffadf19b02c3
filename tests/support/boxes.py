"""Sets of photos with boxes for tests, as mappings from paths to contents."""

import json

from PIL import Image

from tests.support.pictures import encoded


def blank(size=(200, 100), format="JPEG", **options):
    return encoded(Image.new("RGB", size, "grey"), format, **options)


def coco(photos, *, size=(200, 100), **fields):
    """A COCO file. `photos` maps each file name to its boxes: a class, a bbox, and optionally more fields."""
    names = sorted({box[0] for boxes in photos.values() for box in boxes})
    return json.dumps(
        {
            "images": [{"id": i, "file_name": f, "width": size[0], "height": size[1]} for i, f in enumerate(photos)],
            "categories": [{"id": i, "name": name} for i, name in enumerate(names)],
            "annotations": [
                {"image_id": i, "category_id": names.index(name), "bbox": bbox, **(more[0] if more else {})}
                for i, boxes in enumerate(photos.values())
                for name, bbox, *more in boxes
            ],
        }
        | fields
    )


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
