"""Made-up packs: cartons, bags, bottles, jars, cans, tubs and egg trays, each with its outline and its sheen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from skulens_training.detection.drawing.artwork import (
    Colour,
    from_hsv,
    neutral_colour,
    noise,
    pack_colour,
    print_design,
    small_print,
)
from skulens_training.detection.drawing.renderer import Quad, Texture, Vector, texture

Range = tuple[float, float]


class Form(NamedTuple):
    """A kind of pack, and the sizes that it comes in."""

    name: str
    weight: float  # how common it is
    heights: Range  # in centimetres
    widths: Range  # as a share of the height
    depths: Range  # as a share of the shorter side of its front
    stacks: float  # the chance that it is stacked

    @property
    def side(self) -> float:
        """The side of a square as large as the usual front."""
        return sum(self.heights) / 2 * math.sqrt(sum(self.widths) / 2)


_TEXTURE_SIDE = 72  # pixels, of a square as large as a front
_ROUND = ("bottle", "jar", "can", "tub")
_SOFT = ("bag", "pouch", "pillow")
_OUTLINES = {  # a front's width at each height from the top down, both as shares. A carton's is a rectangle
    "bag": ((0, 0.88), (0.1, 0.85), (0.3, 0.97), (0.94, 1), (1, 0.9)),
    "pouch": ((0, 1), (0.1, 0.98), (0.6, 0.92), (0.92, 0.88), (1, 0.75)),
    "pillow": ((0, 0.75), (0.2, 0.95), (0.5, 1), (0.8, 0.95), (1, 0.75)),
    "bottle": ((0, 0.4), (0.14, 0.4), (0.36, 1), (0.96, 1), (1, 0.85)),
    "jar": ((0, 0.85), (0.17, 0.85), (0.2, 0.78), (0.3, 1), (0.95, 1), (1, 0.85)),
    "tub": ((0, 1), (0.16, 1), (0.2, 0.92), (1, 0.78)),
    "egg tray": ((0, 0.82), (0.12, 0.91), (0.52, 0.97), (0.56, 1), (0.64, 0.96), (1, 0.86)),
}
_RECTANGLE = ((0, 1), (1, 1))

FORMS = (
    Form("carton", 4.5, (14, 30), (0.45, 0.85), (0.25, 0.5), 0.1),
    Form("carton", 2.5, (8, 14), (0.5, 1.2), (0.3, 0.9), 0.5),
    Form("carton", 1.2, (8.5, 10), (0.55, 0.66), (0.35, 0.45), 0.5),  # as for cigarettes
    Form("carton", 2.5, (5, 12), (1.3, 3), (0.7, 1.6), 0.85),
    Form("carton", 1.5, (13, 22), (1.1, 1.9), (0.3, 0.7), 0.5),  # a family pack, which is easily taken for two
    Form("carton", 0.6, (14, 24), (0.22, 0.42), (0.8, 1.2), 0.05),
    Form("bag", 4, (14, 26), (0.4, 0.7), (0.4, 0.7), 0.15),
    Form("pouch", 2.5, (16, 28), (0.6, 0.9), (0.2, 0.4), 0),
    Form("pillow", 1.2, (5, 11), (1.4, 3), (1, 2), 0.9),
    Form("bottle", 1.3, (16, 30), (0.25, 0.42), (1, 1), 0),
    Form("jar", 1.3, (10, 18), (0.45, 0.8), (1, 1), 0.15),
    Form("can", 0.8, (8, 16), (0.4, 1), (1, 1), 0.6),
    Form("tub", 0.7, (6, 11), (0.9, 2), (1, 1), 0.9),
    Form("egg tray", 1.8, (6.5, 8), (1.8, 2.6), (1.3, 1.6), 0.95),
    Form("egg tray", 2.7, (6.5, 8), (3.2, 4.4), (1.3, 1.6), 0.95),
)


@dataclass(frozen=True)
class Pack:
    """A product's size and faces. It has a few `fronts`, as no two bags crease alike."""

    width: float
    height: float
    depth: float
    fronts: list[Texture]
    side: Texture | None = None
    top: Texture | None = None
    body: float = 1.0  # how much of the front's width the sides and the top have
    soft: bool = False

    def fitted(self, room: float) -> "Pack":
        """Return the pack, shrunk if need be to stand in this much headroom."""
        scale = min(room / self.height, 1)
        return replace(self, width=self.width * scale, height=self.height * scale, depth=self.depth * scale)

    def quads(self, rng: Random, base: Vector, number: int, untidiness: float, eye: Vector) -> Iterator[Quad]:
        """Yield one pack's front, and its other faces that `eye` may see. `base` is the middle of its front's foot."""
        turn, tilt = rng.gauss(0, 0.16 * untidiness), rng.gauss(0, (0.07 if self.soft else 0.012) * untidiness)
        lean = abs(rng.gauss(0, 0.25 * untidiness)) if self.soft else 0.0
        across = self.width * np.array([math.cos(turn), -tilt, math.sin(turn)])
        back = self.depth * np.array([-math.sin(turn), 0, math.cos(turn)])
        down = -self.height * np.array([tilt, math.cos(lean), math.sin(lean)])
        light = rng.uniform(0.88, 1.05)
        corner = base - down - across / 2
        yield Quad(corner, across, down, rng.choice(self.fronts), light, number)
        corner, across = corner + across * (1 - self.body) / 2, across * self.body
        if self.side is not None:
            edge = corner + across if (eye - base) @ across > 0 else corner
            yield Quad(edge, back, down, self.side, light * 0.7, number)
        if self.top is not None and eye[1] > corner[1]:
            yield Quad(corner + back, across, -back, self.top, light * 1.08, number)


@lru_cache(maxsize=1_000)
def make_pack(form: Form, brand: int, flavour: int) -> Pack:
    """Return a made-up product. Those of one `brand` share their size and their layout, and often their colour."""
    style, rng, name = Random(brand), Random(f"{brand} {flavour}"), form.name
    tall = style.uniform(*form.heights)
    wide = tall * style.uniform(*form.widths)
    deep = wide if name in _ROUND else min(wide, tall) * style.uniform(*form.depths)
    width, height, depth = (max(round(side * _TEXTURE_SIDE / math.sqrt(wide * tall)), 8) for side in (wide, tall, deep))
    brand_colour, sameness = pack_colour(style), style.random()
    colour = brand_colour if rng.random() < sameness else pack_colour(rng)
    face = print_design((width, height), colour, style.getrandbits(32), rng.getrandbits(32))
    side: Image.Image | None = small_print(rng, (depth, height), colour)
    top: Image.Image | None = small_print(rng, (width, depth), colour)
    body = 1.0
    if name in _ROUND:
        side, top = None, _dress_round(style, face, name)
        body = _OUTLINES.get(name, _RECTANGLE)[0][1]
    elif name == "egg tray":
        side, top = _dress_egg_tray(style, face, colour, depth)
        body = 0.86
    elif name in _SOFT:
        side, top, body = _tapered(small_print(rng, (depth, height), colour)), top if name == "pillow" else None, 0.85
    fronts = [texture(_finished(rng, face, form)) for _ in range(3 if name in _SOFT else 1)]
    side_texture, top_texture = (None if each is None else texture(each) for each in (side, top))
    return Pack(wide, tall, deep, fronts, side_texture, top_texture, body=body, soft=name in _SOFT)


def pack_from_picture(picture: Image.Image, side: float) -> Pack:
    """Return a product whose front is a real picture, with the area of a square of `side` centimetres."""
    scale = side / math.sqrt(picture.width * picture.height)
    edge, top = (texture(picture.resize(size).convert("RGB")) for size in ((4, 12), (12, 4)))
    return Pack(picture.width * scale, picture.height * scale, side / 2, [texture(picture)], edge, top, body=0.85)


def _dress_round(rng: Random, face: Image.Image, name: str) -> Image.Image | None:
    """Give a round pack's face its lid, and the contents that show round its label. Return the lid from above."""
    (width, height), pen, lid = face.size, ImageDraw.Draw(face), pack_colour(rng)
    if name in ("bottle", "jar"):
        contents = from_hsv(rng.gauss(0.07, 0.05), rng.random(), rng.uniform(0.08, 0.8))
        above, below = rng.uniform(0.25, 0.5), rng.uniform(0.78, 0.97)
        label = face.resize((width, max(round((below - above) * height), 1)))
        pen.rectangle((0, 0, width, height), contents)
        face.paste(label, (0, round(above * height)))
    pen.rectangle((0, 0, width, height * {"bottle": 0.09, "can": 0.04}.get(name, 0.17)), lid)
    top = Image.new("RGBA", (24, 24))
    ImageDraw.Draw(top).ellipse((0, 4, 23, 34), lid)
    return None if name == "bottle" else top


def _dress_egg_tray(rng: Random, face: Image.Image, colour: Colour, depth: int) -> tuple[Image.Image, Image.Image]:
    """Turn a face into a moulded tray, with its label on the lid and cups below. Return its side and its top."""
    (width, height), pulp = face.size, colour if rng.random() < 0.55 else neutral_colour(rng)
    label, inset, seam = face.copy(), round(width * rng.uniform(0.04, 0.14)), round(height * rng.uniform(0.52, 0.66))
    pen, shadow = ImageDraw.Draw(face), tuple(round(part * rng.uniform(0.35, 0.7)) for part in [sum(pulp) / 3]) * 3
    pen.rectangle((0, 0, width, height), pulp)
    cups = max(round(width / height * 1.5), 2)
    for cup in range(cups + 1):
        x, half = width * (0.04 + 0.92 * cup / cups), width / cups * 0.2
        pen.polygon([(x, seam + (height - seam) * 0.25), (x + half, height), (x - half, height)], shadow)
    pen.line((0, seam, width, seam), shadow, max(height // 22, 1))
    side = face.resize((depth, height))
    if rng.random() < 0.4:  # a label that covers only a part of the lid
        part = label.resize((round(width * rng.uniform(0.3, 0.8)), round(height * rng.uniform(0.5, 0.8))))
        label.paste(colour, (0, 0, width, height))
        label.paste(part, (rng.randint(0, width - part.width), (height - part.height) // 2))
    face.paste(label.resize((width - 2 * inset, max(seam - 2, 1))), (inset, 0))
    top = Image.new("RGBA", (width, depth))
    ImageDraw.Draw(top).rounded_rectangle((0, 0, width, depth * 1.4), depth // 3, pulp)
    top.paste(label.resize((width - 2 * inset, depth)), (inset, 0))
    return side, top


def _tapered(side: Image.Image) -> Image.Image:
    """Cut a bag's side to the wedge that it is."""
    mask, (width, height) = Image.new("L", side.size), side.size
    ImageDraw.Draw(mask).polygon([(0, height * 0.05), (width, height * 0.4), (width, height), (0, height)], 255)
    side.putalpha(mask)
    return side


def _finished(rng: Random, face: Image.Image, form: Form) -> Image.Image:
    """Return a face with its form's shading and highlights, cut to its outline."""
    width, height = face.size
    x, y = np.linspace(-1, 1, width, dtype=np.float32), np.linspace(0, 1, height, dtype=np.float32)[:, None]

    def waves(across: int, down: int) -> NDArray[np.floating]:
        return np.asarray(noise(rng, face.size, (across, down)), np.float32) / 128 - 1

    levels, widths = zip(*_OUTLINES.get(form.name, _RECTANGLE), strict=True)
    half_width = np.interp(y, levels, widths).astype(np.float32)
    shade, gloss = 1 + 0.06 * waves(2, 2), np.zeros((height, width), np.float32)
    inside = np.abs(x) <= half_width
    if form.name in _SOFT:
        creases = waves(rng.randint(3, 7), rng.randint(3, 8)) + 0.5 * waves(12, 9)
        shade = (1 + rng.uniform(0.05, 0.25) * creases) * (1 - rng.uniform(0.1, 0.45) * x**4)
        shade *= 1 + rng.uniform(-0.35, 0.25) * (y < rng.uniform(0.06, 0.22))
        gloss = np.exp(-((creases / 0.09) ** 2)) * waves(3, 3).clip(0) * rng.uniform(0, 0.8)
        ragged = waves(4, 5)
        inside = (np.abs(x) <= half_width + 0.07 * ragged) & (y >= 0.04 * ragged)
    elif form.name in _ROUND:
        shade *= 1 - rng.uniform(0.25, 0.6) * (x / half_width).clip(-1, 1) ** 2
        gloss += np.exp(-(((x / half_width - rng.uniform(-0.6, 0.6)) / 0.1) ** 2)) * rng.uniform(0, 0.6)
    elif form.name == "egg tray":
        shade *= (1 - 0.3 * x**8) * (1 - rng.uniform(0.1, 0.5) * y**2)
    else:
        shade[[0, -1]] *= rng.uniform(0.6, 1.15)
        shade[:, [0, -1]] *= rng.uniform(0.55, 1.1)
    pixels = np.asarray(face, np.float32) * shade[..., None]
    pixels += (255 - pixels) * gloss[..., None]
    return Image.fromarray(np.dstack([pixels.clip(0, 255), inside * 255]).astype(np.uint8))
