"""Made-up packages, for the demo and for trying an encoder, drawn as a studio and as a shelf camera would see them."""

import random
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


def shelves() -> Image.Image:
    """Draw a photo of two shelves, with ten facings."""
    photo = Image.new("RGB", (1_560, 1_080), "#5d5850")
    pen = ImageDraw.Draw(photo)
    for base, row in ((490, [0, 0, 1, 1, 5, 5]), (1_010, [2, 2, 3, 4])):
        facings = [on_shelf(draw(PACKAGES[index]), base + place) for place, index in enumerate(row)]
        left = gap = (photo.width - sum(facing.width for facing in facings)) // (len(row) + 1)
        for facing in facings:
            photo.paste(facing, (left, base - facing.height))
            left += facing.width + gap
        pen.rectangle((0, base, photo.width, base + 44), "#d9d4c7")
    return photo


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
        case _:
            for x in range(-height, width, 44):
                pen.line((x, height, x + height, 0), ink, 12)
