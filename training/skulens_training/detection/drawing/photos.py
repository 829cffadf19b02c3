"""Photos of made-up aisles, with the box of each facing."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

from skulens.annotations import AnnotatedPhoto, write_coco
from skulens.vision.boxes import Boxes, as_boxes
from skulens.vision.detector import PRODUCT_SIDE
from skulens_training.detection.drawing import artwork
from skulens_training.detection.drawing.packs import FORMS, Form, Pack, make_pack, pack_from_picture
from skulens_training.detection.drawing.renderer import Camera, Canvas, texture
from skulens_training.detection.drawing.store import Aisle

_SIZES = ((768, 640), (640, 768))
_PRODUCT_SIDE = 1.25 * PRODUCT_SIDE  # larger than it is trained on, as scaling down smooths the renderer's hard edges
_SEEDS_PER_RANGE = 80  # photos in a row that share their products, which take longer to draw than a shelf does
_WITHOUT_SHELVES = 20  # one photo in so many
_UNLIT_SHARE = 0.1  # of the photos, which are head-on and evenly lit, like the picture of a planogram
# How much of its front a pack must show to be a facing, if it is the foremost of its line and if it is not.
_MIN_SHOWN_FOREMOST, _MIN_SHOWN_BEHIND = 0.3, 0.7


def draw_shelf(seed: int, products: Sequence[Image.Image] = ()) -> tuple[Image.Image, Boxes]:
    """Return a photo of a made-up shelf and its facings' boxes. With `products`, those pictures are the packs."""
    rng = Random(seed)
    if seed % _WITHOUT_SHELVES == _WITHOUT_SHELVES - 1:
        return _draw_no_shelf(rng), as_boxes([])
    department = rng.choices(FORMS, [form.weight for form in FORMS], k=rng.randint(1, 4))
    resolution = _PRODUCT_SIDE / fmean(form.side for form in department)
    unlit = rng.random() < _UNLIT_SHARE
    camera = _aim_camera(rng, resolution, head_on=unlit)

    def supplier(form: Form, brand: int) -> Pack:
        if products:
            return pack_from_picture(rng.choice(products), form.side * rng.uniform(0.85, 1.2))
        return make_pack(
            form, (seed // _SEEDS_PER_RANGE * len(FORMS) + FORMS.index(form)) * 100 + brand, rng.randrange(3)
        )

    aisle = Aisle(rng, camera, department, resolution, supplier)
    background = artwork.clutter(rng, (camera.size[0] // 2, camera.size[1] // 2)).resize(camera.size)
    canvas = Canvas(camera, texture(background))
    fronts = [canvas.draw(pack.quads[0]) for pack in aisle.packs]
    for quad in aisle.fittings:
        canvas.draw(quad)
    front_packs = canvas.packs.copy()
    for pack in aisle.packs:
        for quad in pack.quads[1:]:
            canvas.draw(quad)

    shown = np.bincount(front_packs[front_packs == canvas.packs], minlength=len(fronts) + 1)[1:]
    boxes = []
    for pack, front, pixels, window in zip(
        aisle.packs, fronts, shown, ndimage.find_objects(canvas.packs), strict=False
    ):
        if pixels > max(front * (_MIN_SHOWN_FOREMOST if pack.foremost else _MIN_SHOWN_BEHIND), 60):
            rows, columns = window
            boxes.append([columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start])
    photo = Image.fromarray(canvas.pixels()) if unlit else _expose(rng, canvas, aisle)
    return photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.35, 0.9))), as_boxes(boxes)


def write_shelves(
    folder: Path,
    seeds: Sequence[int],
    products: Sequence[Image.Image] = (),
    on_photo: Callable[[int], None] | None = None,
) -> None:
    """Draw a photo for each seed into `folder`, as a COCO set. `on_photo` is told how many are done."""
    folder.mkdir(parents=True, exist_ok=True)
    photos = []
    for seed in seeds:
        (picture, boxes), path = draw_shelf(seed, products), folder / f"{seed}.jpg"
        picture.save(path, quality=Random(seed).randint(70, 95))
        photos.append(
            AnnotatedPhoto(
                path=path,
                size=picture.size,
                boxes=boxes,
                labels=[None] * len(boxes),
                crowds=as_boxes([]),
                part=None,
                group=path.name,
            )
        )
        if on_photo:
            on_photo(len(photos))
    write_coco(folder, photos)


def _draw_no_shelf(rng: Random) -> Image.Image:
    """Return a photo with no product in it: a bare wall or floor, or clutter."""
    size, colour = (rng.randint(64, 768), rng.randint(64, 768)), artwork.neutral_colour(rng)
    bare = rng.choice([Image.new("RGB", size, colour), artwork.surface(rng, size, colour)])
    return (bare if rng.random() < 0.4 else artwork.clutter(rng, size)).resize(_SIZES[0])


def _aim_camera(rng: Random, resolution: float, *, head_on: bool) -> Camera:
    """Return a hand-held camera, from which a centimetre at the middle of its picture takes `resolution` pixels."""
    yaw = min(max(rng.gauss(0, rng.choice([0.08, 0.2, 0.5])), -0.95), 0.95)
    pitch = min(max(rng.gauss(0.17, 0.2), -0.2), 0.65)
    focal, yaw, pitch, roll = (8_000, 0, 0, 0) if head_on else (rng.uniform(500, 1_200), yaw, pitch, rng.gauss(0, 0.03))
    distance = focal / resolution
    target = np.array([0, rng.uniform(55, 135), 0])
    direction = np.array([math.sin(yaw) * math.cos(pitch), math.sin(pitch), -math.cos(yaw) * math.cos(pitch)])
    return Camera(rng.choice(_SIZES), focal, target + distance * direction, target, roll)


def _expose(rng: Random, canvas: Canvas, aisle: Aisle) -> Image.Image:
    """Light the canvas, with dark depths and contact shadows, and add a camera's haze, glare and noise."""
    size = canvas.camera.size

    def blotches(across: int, down: int) -> NDArray[np.floating]:
        return np.asarray(artwork.noise(rng, size, (across, down)), np.float32) / 255

    x, y, z = canvas.positions()
    among_shelves = (z < aisle.depth + 1) & (y < aisle.height) & (x > aisle.left) & (x < aisle.right)
    z = z.clip(0, aisle.depth)
    darkest = rng.uniform(0.12, 0.85)
    light = np.where(among_shelves, darkest + (1 - darkest) * np.exp(-z / rng.uniform(8, 25)), 1)
    for reach, strength in ((5, rng.uniform(0.05, 0.3)), (25, rng.uniform(0.1, 0.45))):
        recess = z - ndimage.uniform_filter(z, reach, origin=(reach // 4, 0))
        light *= 1 - strength * np.tanh(recess.clip(0) / 2)
    light *= canvas.light * rng.uniform(0.8, 1.15) * (1 - rng.uniform(0, 0.45) * blotches(3, 4))
    pixels = canvas.pixels().astype(np.float32) * light[..., None].astype(np.float32)
    veil = rng.uniform(0, 0.1) + rng.choice([0, 0, 0.25, 0.6]) * blotches(rng.randint(2, 14), rng.randint(2, 6)) ** 4
    pixels += (235 - pixels) * veil[..., None]
    pixels *= np.array([rng.uniform(0.95, 1.08), 1, rng.uniform(0.82, 1.05)], np.float32)
    pixels += np.random.default_rng(rng.getrandbits(32)).standard_normal((*z.shape, 1), np.float32) * rng.uniform(1, 7)
    photo = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.15:  # a reflection in a glass door
        photo = Image.blend(photo, artwork.clutter(rng, (160, 160)).resize(size), rng.uniform(0.08, 0.28))
    return photo
