"""Sets of photos with boxes for tests, as mappings from paths to contents."""

import json

from PIL import Image

from tests.support.pictures import encoded
from tests.support.squares import picture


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


def shelf(view, skus="abcd"):
    """A small photo of one row of products, and its boxes."""
    photo, boxes = Image.new("RGB", (48 * len(skus) + 16, 96), (20 * view % 256, 60, 255 - 30 * view % 256)), []
    for i, sku in enumerate(skus):
        boxes.append((sku, [12 + 48 * i, 10 + 5 * (view % 8), 40, 40]))
        photo.paste(picture(sku, view).resize((40, 40)), boxes[-1][1][:2])
    return encoded(photo), boxes


def shelves(views=range(6), skus="abcd"):
    """The files of a COCO set of such photos."""
    drawn = {f"{view}.png": shelf(view, skus) for view in views}
    annotations = coco({name: boxes for name, (_, boxes) in drawn.items()}, size=(48 * len(skus) + 16, 96))
    return {name: photo for name, (photo, _) in drawn.items()} | {"annotations.json": annotations}
