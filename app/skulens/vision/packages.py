"""Made-up packages, for the demo and for trying an encoder, drawn as a studio and as a shelf camera would see them."""

import itertools
import random
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont


class Package(NamedTuple):
    """The design of one made-up package. `motif` names the pattern on its front."""

    brand: str
    product: str
    size: tuple[int, int]
    colour: str
    accent: str
    motif: str

    @property
    def name(self) -> str:
        """The brand and the product, as a catalogue would list them."""
        return f"{self.brand} {self.product}"


PACKAGES = [
    Package("Korvia", "Coffee", (220, 340), "#4a2511", "#f2c14e", "rings"),
    Package("Dalmo", "Milk", (190, 380), "#1b6ec2", "#ffffff", "waves"),
    Package("Sunnup", "Flakes", (280, 360), "#f9c80e", "#d7263d", "rays"),
    Package("Tevara", "Green tea", (320, 240), "#1e6f42", "#d8f3c4", "dots"),
    Package("Rugnes", "Crispbread", (340, 220), "#c1272d", "#fff3d6", "checks"),
    Package("Noxa", "Chocolate", (200, 360), "#5b2a86", "#f7d6ff", "stripes"),
]
_COFFEE, _MILK, _FLAKES, _TEA, _CRISPBREAD, SOLD_OUT = PACKAGES
STRANGER = Package("Pelago", "Sea salt", (250, 330), "#f4f1ea", "#0b7a75", "fish")  # which the demo does not register

_PHOTO_SIZE = (1_600, 1_320)
_LEVELS = (380, 810, 1_240)  # the y of each shelf
_HEADROOM, _RAIL, _MARGIN = 376, 54, 36
_SCALE = 0.72  # of a packshot, on the shelf
# For each shelf, its blocks from the left: a package, its stacks, and the packs in each stack.
PLAN = (
    ((_COFFEE, 4, 1), (SOLD_OUT, 2, 1), (_MILK, 4, 1)),
    ((_FLAKES, 5, 1), (STRANGER, 2, 1)),
    ((_TEA, 3, 2), (_CRISPBREAD, 3, 2)),
)


def draw(package: Package) -> Image.Image:
    """Draw the package's packshot."""
    width, height = package.size
    image = Image.new("RGB", package.size, package.colour)
    pen = ImageDraw.Draw(image)
    _draw_motif(pen, package)
    pen.rectangle((0, 0, width, height * 0.28), package.colour)
    pen.rectangle((0, height * 0.8, width, height), package.accent)
    brand_font, product_font = ImageFont.load_default(min(width // 5, 52)), ImageFont.load_default(28)
    pen.text((width / 2, height * 0.14), package.brand.upper(), package.accent, brand_font, "mm", stroke_width=1)
    pen.text((width / 2, height * 0.9), package.product, package.colour, product_font, "mm", stroke_width=0.5)
    return image


def on_shelf(packshot: Image.Image, seed: int) -> Image.Image:
    """Return the packshot as a shelf camera would see it: askew, framed a little differently, and dimmer."""
    rng = random.Random(seed)
    width, height = packshot.size
    outwards = [(0, 0, -1, -1), (0, height, -1, 1), (width, height, 1, 1), (width, 0, 1, -1)]
    corners = []
    for x, y, right, down in outwards:
        corners += [x + right * width * rng.uniform(-0.05, 0.02), y + down * height * rng.uniform(-0.05, 0.02)]
    view = packshot.transform(
        packshot.size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor="#6b6257"
    )
    return ImageEnhance.Brightness(view).enhance(rng.uniform(0.8, 1.0))


def facings() -> list[tuple[Package, tuple[int, int, int, int]]]:
    """Return the package and the box of each facing that `shelves` draws, in reading order."""
    return [(package, box) for package, box, _ in _places() if package != SOLD_OUT]


def shelves(changes: Mapping[int, Package | None] | None = None) -> Image.Image:
    """Draw a photo of three shelves. They carry `STRANGER` and all of `PACKAGES` but `SOLD_OUT`, which leaves a gap.

    `changes` has another package, or none, for some of the places of `PLAN`, by their indices in reading order.
    """
    width, height = _PHOTO_SIZE
    photo = Image.new("RGB", _PHOTO_SIZE, "#b9b6ae")
    pen = ImageDraw.Draw(photo, "RGBA")
    for hole in itertools.product(range(22, width, 36), range(14, height, 36)):
        pen.circle(hole, 3, "#8d8a83")
    for level in _LEVELS:
        for depth in range(_HEADROOM):  # the shadow of the shelf above
            y = level - _HEADROOM + depth
            pen.line((0, y, width, y), (20, 18, 16, 190 - 130 * depth // _HEADROOM))
        pen.rectangle((0, level - 34, width, level + 4), "#a5a198")
        pen.rectangle((0, level + 4, width, level + _RAIL), "#e4e1d8", "#77736b", 2)
    for left in (0, width - 22):
        pen.rectangle((left, 0, left + 22, height), "#cfccc4", "#77736b", 2)

    for seed, (package, (x, y, across, down), has_tag) in enumerate(_places()):
        if shown := (changes or {}).get(seed, None if package == SOLD_OUT else package):
            pen.rectangle((x - 5, y + 8, x + across + 5, y + down + 2), (0, 0, 0, 110))
            photo.paste(on_shelf(draw(shown), seed).resize((across, down), Image.Resampling.LANCZOS), (x, y))
        if has_tag:
            top = y + down + 10
            pen.rectangle((x + 20, top, x + 130, top + _RAIL - 16), "white", "#9a968d")
            pen.text((x + 26, top + 3), package.name, "#222222", ImageFont.load_default(10))
            pen.text((x + 124, top + 14), f"{len(package.name) * 3}.90", "#222222", ImageFont.load_default(22), "ra")
    return photo


def _places() -> Iterator[tuple[Package, tuple[int, int, int, int], bool]]:
    """Yield the package and the box of each place on the shelves, and whether a price tag is under it."""
    for level, blocks in zip(_LEVELS, PLAN, strict=True):
        sizes = [(round(package.size[0] * _SCALE), round(package.size[1] * _SCALE)) for package, _, _ in blocks]
        widths = [across for (across, _), (_, count, _) in zip(sizes, blocks, strict=True) for _ in range(count)]
        space = (_PHOTO_SIZE[0] - 2 * _MARGIN - sum(widths)) // (len(widths) - 1)
        left = _MARGIN
        for (across, down), (package, count, stacked) in zip(sizes, blocks, strict=True):
            for column in range(count):
                for layer in range(stacked, 0, -1):
                    yield package, (left, level - layer * (down + 3) + 3, across, down), (column, layer) == (0, 1)
                left += across + space


def not_a_product() -> Image.Image:
    """Draw an empty piece of shelf."""
    image = Image.linear_gradient("L").resize((300, 220)).point(lambda grey: 70 + grey // 3).convert("RGB")
    ImageDraw.Draw(image).rectangle((0, 180, 300, 220), "#d9d4c7")
    return image.filter(ImageFilter.GaussianBlur(2))


def _draw_motif(pen: ImageDraw.ImageDraw, package: Package) -> None:
    width, height = package.size
    centre = width / 2, height * 0.54
    ink = package.accent
    grid = [(x, y) for x in range(0, width + 40, 40) for y in range(0, height, 40)]
    match package.motif:
        case "rings":
            for radius in range(14, 90, 22):
                pen.circle(centre, radius, outline=ink, width=9)
        case "waves":
            for x, y in grid:
                pen.arc((x - 20, y, x + 20, y + 30), 0, 180, ink, 6)
        case "rays":
            for angle in range(0, 360, 30):
                pen.pieslice((centre[0] - 95, centre[1] - 95, centre[0] + 95, centre[1] + 95), angle, angle + 15, ink)
        case "dots":
            for point in grid:
                pen.circle(point, 9, ink)
        case "checks":
            for x, y in grid:
                if (x + y) % 80:
                    pen.rectangle((x, y, x + 39, y + 39), ink)
        case "fish":
            x, y = map(round, centre)
            pen.ellipse((x - 85, y - 42, x + 45, y + 42), ink)
            pen.polygon([(x + 30, y), (x + 90, y - 45), (x + 90, y + 45)], ink)
            pen.circle((x - 52, y - 8), 8, package.colour)
        case _:
            for x in range(-height, width, 44):
                pen.line((x, height, x + height, 0), ink, 12)
