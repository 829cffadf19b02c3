"""Flat artwork, made up at random: the print on packs, price tags, signs and the surfaces of a store."""

import colorsys
import itertools
import string
from functools import cache
from pathlib import Path
from random import Random

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Colour = tuple[int, int, int]
Area = tuple[float, float, float, float]  # left, top, right and bottom, as shares of a picture's sides

_FONTS = (  # those that come with Matplotlib, so that every machine draws the same
    *("DejaVuSans-Bold", "DejaVuSans-BoldOblique", "DejaVuSans", "DejaVuSansMono-Bold", "DejaVuSerif-Bold"),
    *("DejaVuSerif-BoldItalic", "STIXGeneralBol", "STIXGeneralBolIta", "cmss10", "cmti10"),
)
_HUES = (0.0, 0.0, 0.98, 0.06, 0.12, 0.14, 0.25, 0.36, 0.55, 0.6, 0.63, 0.78, 0.92)  # as often as packs have them


def from_hsv(hue: float, saturation: float, value: float) -> Colour:
    """Return the colour with this hue, saturation and value, each from 0 to 1."""
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


def pack_colour(rng: Random) -> Colour:
    """Return a colour that a pack might have: white, black, pale, strong, or as loud as a sign for an offer."""
    hue = rng.choice(_HUES) + rng.gauss(0, 0.02)
    white, black, pale = ((0, 0.1), (0.85, 1)), ((0, 0.5), (0.06, 0.25)), ((0.15, 0.5), (0.6, 1))
    strong, loud = ((0.6, 1), (0.35, 1)), ((0.8, 1), (0.85, 1))
    saturation, value = rng.choices([white, black, pale, strong, loud], [3, 2, 3, 6, 2])[0]
    return from_hsv(hue, rng.uniform(*saturation), rng.uniform(*value))


def neutral_colour(rng: Random) -> Colour:
    """Return a colour that a fixture or a wall might have."""
    value = rng.uniform(0.55, 0.95) if rng.random() < 0.7 else rng.uniform(0.08, 0.5)
    return from_hsv(rng.choice([0.08, 0.12, 0.6]), rng.uniform(0, 0.15), value)


def cardboard_colour(rng: Random) -> Colour:
    """Return the colour of brown or white cardboard."""
    return from_hsv(0.08, rng.choice([0.04, rng.uniform(0.3, 0.55)]), rng.uniform(0.55, 0.9))


def noise(rng: Random, size: tuple[int, int], cells: tuple[int, int]) -> Image.Image:
    """Return smooth grey noise, with about `cells` blotches across and down."""
    coarse = Image.frombytes("L", cells, rng.randbytes(cells[0] * cells[1]))
    return coarse.resize(size, Image.Resampling.BICUBIC)


def print_design(size: tuple[int, int], colour: Colour, layout: int, flavour: int) -> Image.Image:
    """Return the front of a pack. Packs of one `layout` look like one brand's, and differ by `flavour`."""
    rng, flavours = Random(layout), Random(flavour)
    face = Image.new("RGB", size, colour)
    plain, graphic = rng.random() < 0.3, rng.random() < 0.2
    for _ in range(0 if plain else rng.randint(1, 3)):
        _add_panel(rng, face, pack_colour(rng if rng.random() < 0.5 else flavours))
    if rng.random() < 0.25:  # a band along the foot, which is not the lip of a tray
        top = rng.uniform(0.7, 0.88)
        face.paste(pack_colour(rng), _pixels(face, (0, top, 1, 1)))
        _add_lines(flavours, face, (0.1, top + 0.03, 0.9, 1), 1)
    wide = size[0] > 1.3 * size[1]
    split = rng.uniform(0.35, 0.6)
    words, picture = (0.06, 0.08, 0.94, split), (0.05, split, 0.95, 0.97)
    if wide:
        words, picture = (0.05, 0.1, split + 0.1, 0.9), (split, 0.08, 0.97, 0.92)
    if rng.random() < 0.2:
        words, picture = _opposite(words), _opposite(picture)
    if graphic:
        _add_motif(rng, face, rng.choice([_shrunk(rng, picture, 0.7), (0, 0.3, 1, rng.uniform(0.7, 1))]))
    elif rng.random() < 0.85:
        _add_picture(flavours, face, _shrunk(rng, picture, 0.4 if plain else 0.75))
    left, top, right, bottom = _shrunk(rng, words, 0.6)
    middle = top + (bottom - top) * rng.uniform(0.4, 0.7)
    if not plain and rng.random() < 0.4:
        _add_badge(rng, face, (left, top, right, middle))
    write(rng, face, (left + 0.04, top + 0.02, right - 0.04, middle - 0.02))
    _add_lines(flavours, face, (left, middle + 0.02, right, bottom), rng.randint(1, 3))
    for _ in range(rng.randint(0, 3)):
        x, y, side = rng.uniform(0, 0.8), rng.uniform(0, 0.85), rng.uniform(0.1, 0.3)
        area = x, y, x + side * min(size) / size[0], y + side * min(size) / size[1]
        _add_badge(rng, face, area)
        _add_lines(rng, face, _shrunk(rng, area, 0.6), 2)
    if rng.random() < 0.2:  # a framed notice, as on tobacco, which looks much like a pack of its own
        area = (0.04, rng.uniform(0.5, 0.7), 0.96, 0.97)
        ImageDraw.Draw(face).rectangle(_pixels(face, area), "white", "black", rng.randint(0, 3))
        (_add_photo if rng.random() < 0.4 else _add_text)(rng, face, _shrunk(rng, area, 0.85))
    return face


def small_print(rng: Random, size: tuple[int, int], colour: Colour) -> Image.Image:
    """Return the side or the top of a pack."""
    face = Image.new("RGB", size, colour)
    if rng.random() < 0.3:
        _add_panel(rng, face, pack_colour(rng))
    if rng.random() < 0.8:
        write(rng, face, _shrunk(rng, (0.1, 0.1, 0.9, 0.5), 0.6))
        _add_lines(rng, face, _shrunk(rng, (0.1, 0.5, 0.9, 0.9), 0.6), rng.randint(1, 4))
    return face


def price_tag(rng: Random, size: tuple[int, int], paper: Colour, frame: Colour) -> Image.Image:
    """Return a shelf's price tag, or a sign for an offer."""
    tag = Image.new("RGB", size, paper)
    ImageDraw.Draw(tag).rectangle((0, 0, size[0] - 1, size[1] - 1), outline=frame, width=max(min(size) // 7, 1))
    _add_lines(rng, tag, (0.12, 0.15, rng.uniform(0.5, 0.9), 0.45), 2)
    write(rng, tag, (rng.uniform(0.15, 0.5), 0.45, 0.88, 0.85), digits=True)
    return tag


def surface(rng: Random, size: tuple[int, int], colour: Colour) -> Image.Image:
    """Return a back panel, a board, a floor or a ceiling: blotchy, and perhaps perforated, slatted or tiled."""
    face = Image.new("RGB", size, colour)
    face.paste(neutral_colour(rng), mask=noise(rng, size, (5, 5)).point(lambda grey: grey // 6))
    pen, step, ink = ImageDraw.Draw(face), rng.randint(5, 40), neutral_colour(rng)
    pattern = rng.choice(["none", "none", "holes", "slats", "bars", "tiles"])
    if pattern == "holes":
        step, length = min(step, 14), rng.randint(1, 4)
        for x in range(0, size[0], step):
            for y in range(0, size[1], step):
                pen.rectangle((x, y, x + length, y + 1), (30, 30, 30))
    if pattern in ("slats", "tiles"):
        for y in range(0, size[1], step):
            pen.line((0, y, size[0], y), ink)
    if pattern in ("bars", "tiles"):
        for x in range(0, size[0], step):
            pen.line((x, 0, x, size[1]), ink)
    return face


def clutter(rng: Random, size: tuple[int, int]) -> Image.Image:
    """Return what a far wall, a poster or a reflection shows: shapes of every size, and no products."""
    face = surface(rng, size, neutral_colour(rng))
    pen = ImageDraw.Draw(face)
    for _ in range(rng.randint(5, 60)):
        x, y = rng.random(), rng.random()
        area = x, y, x + rng.random() ** 3 * 0.6 + 0.01, y + rng.random() ** 3 * 0.6 + 0.01
        colour = pack_colour(rng) if rng.random() < 0.25 else neutral_colour(rng)
        match rng.randrange(8):
            case 0:
                write(rng, face, area)
            case 1:
                _add_photo(rng, face, area)
            case 2 | 3:
                pen.line((x * size[0], y * size[1], rng.random() * size[0], y * size[1] * rng.random()), colour, 2)
            case _:
                pen.rectangle(_pixels(face, area), colour)
    return face.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1)))


def write(rng: Random, face: Image.Image, area: Area, *, digits: bool = False) -> None:
    """Fill an area with a made-up word, in a colour that shows against what is there."""
    left, top, right, bottom = _pixels(face, area)
    word = _word(rng.randrange(600), digits)
    if bottom - top > 2 * (right - left):
        word = word.transpose(Image.Transpose.ROTATE_90)
    word = word.resize((right - left, bottom - top), Image.Resampling.BILINEAR)
    if rng.random() < 0.15:
        word = word.rotate(rng.uniform(0, 18), Image.Resampling.BILINEAR)
    ground = np.mean(face.crop((left, top, right, bottom)).resize((1, 1)).getpixel((0, 0)))  # type: ignore[arg-type]
    hue, pure = rng.choice(_HUES), rng.random() < 0.6
    ink = from_hsv(hue, 0.9, 0.1 if pure else 0.65) if ground > 140 else from_hsv(hue, 0 if pure else 0.6, 0.97)
    face.paste(ink, (left, top), word)


@cache
def _word(seed: int, digits: bool) -> Image.Image:
    """Return the mask of a made-up word or price, cut tight."""
    rng = Random(seed)
    text = "".join(rng.choices(string.digits if digits else "aabdeeefghiiklmnooprrsttuvy", k=rng.randint(3, 8)))
    text = text[:3] if digits else rng.choice([text.upper(), text.title()])
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{rng.choice(_FONTS)}.ttf"), 28)
    mask = Image.new("L", (280, 48))
    ImageDraw.Draw(mask).text((6, 4), text, 255, font, stroke_width=rng.choice([0, 0, 1]))
    return mask.crop(mask.getbbox())


def _add_lines(rng: Random, face: Image.Image, area: Area, lines: int) -> None:
    left, top, right, bottom = area
    step = (bottom - top) / lines
    for line in range(lines):
        inset = (right - left) * rng.uniform(0, 0.25)
        write(rng, face, (left + inset, top + line * step, right - inset, top + (line + rng.uniform(0.4, 0.8)) * step))


def _add_text(rng: Random, face: Image.Image, area: Area) -> None:
    _add_lines(rng, face, area, rng.randint(2, 4))


def _add_badge(rng: Random, face: Image.Image, area: Area) -> None:
    pen = ImageDraw.Draw(face)
    shape = pen.ellipse if rng.random() < 0.5 else pen.rectangle
    shape(_pixels(face, area), pack_colour(rng), pack_colour(rng), rng.randint(0, 2))


def _add_panel(rng: Random, face: Image.Image, colour: Colour) -> None:
    """Print a band, a frame, a curve, a fade or a pattern. A detector must not take their edges for a pack's."""
    pen, (width, height) = ImageDraw.Draw(face), face.size
    a, b = sorted([rng.uniform(-0.3, 1.3), rng.uniform(-0.3, 1.3)])
    match rng.randrange(9):
        case 0 | 1:
            pen.rectangle((0, a * height, width, b * height), colour)
        case 2:
            pen.rectangle((a * width, 0, b * width, height), colour)
        case 3:
            pen.rounded_rectangle(_pixels(face, _shrunk(rng, (0.04, 0.04, 0.96, 0.96), 0.6)), rng.randint(0, 9), colour)
        case 4:
            pen.ellipse(
                (rng.uniform(-1, 0.1) * width, a * height, rng.uniform(0.9, 2) * width, (b + 0.7) * height), colour
            )
        case 5:
            pen.polygon([(0, a * height), (width, b * height), (width, height), (0, height)], colour)
        case 6:
            face.paste(colour, mask=noise(rng, face.size, (rng.randint(1, 3), rng.randint(2, 3))))
        case 7:
            cells = rng.randint(1, 14), rng.randint(1, 14)
            face.paste(colour, mask=noise(rng, face.size, cells).point(lambda grey: 255 * (grey > 150)))
        case _:
            _add_photo(rng, face, (0, rng.choice([0, rng.uniform(0.3, 0.7)]), 1, 1))


def _add_motif(rng: Random, face: Image.Image, area: Area) -> None:
    """Print a bold pattern in one ink. Its repeats are no products, and a pack in two flat colours is no sign."""
    left, top, right, bottom = _pixels(face, area)
    width, height = size = 3 * (right - left), 3 * (bottom - top)  # larger, for smooth edges
    mask, step = Image.new("L", size), round(rng.uniform(0.1, 0.35) * min(size)) + 4
    pen, style, slant = ImageDraw.Draw(mask), rng.randrange(6), rng.choice([-1, 0, 1]) * height
    for x, y in itertools.product(range(0, width, step), range(0, height, step)):
        if style == 0:
            pen.circle((x + step / 2, y + step / 2), step / 3, 255)
        elif style == 1 and (x + y) // step % 2:
            pen.rectangle((x, y, x + step, y + step), 255)
        elif style == 2:
            pen.arc((x, y, x + step, y + step), 0, 180, 255, step // 5 + 1)
    for x in range(-height, width + height, step) if style == 3 else ():
        pen.line((x, 0, x + slant, height), 255, step // 3)
    for radius in range(step // 2, min(size) // 2, step // 2) if style == 4 else ():
        pen.circle((width / 2, height / 2), radius, outline=255, width=step // 5 + 1)
    for angle in range(0, 360, 24) if style == 5 else ():
        pen.pieslice((0, 0, width, height), angle, angle + 12, 255)
    face.paste(pack_colour(rng), (left, top), mask.reduce(3))


def _add_picture(rng: Random, face: Image.Image, area: Area) -> None:
    """Print a serving suggestion: a bowl, a heap, a framed photo, or a few round things."""
    left, top, right, bottom = _pixels(face, area)
    size = right - left, bottom - top
    mask, style = Image.new("L", size), rng.randrange(4)
    pen = ImageDraw.Draw(mask)
    if style == 0:
        ImageDraw.Draw(face).ellipse(
            (left - 2, top, right + 2, bottom + 4), rng.choice([(255, 255, 255), pack_colour(rng)])
        )
        pen.ellipse((2, 2, max(size[0] - 2, 2), max(size[1] * 0.85, 2)), 255)
    elif style == 1:
        pen.rounded_rectangle((0, 0, *size), rng.randint(0, 8), 255)
    else:
        for _ in range(rng.randint(1, 7)):
            radius = min(size) * rng.uniform(0.15, 0.45)
            centre = rng.uniform(radius, size[0] - radius), rng.uniform(radius, size[1] - radius)
            pen.regular_polygon((centre, radius), rng.choice([4, 5, 16, 16]), rng.randrange(90), 255)
    face.paste(_photo(rng, size), (left, top), mask)


def _add_photo(rng: Random, face: Image.Image, area: Area) -> None:
    left, top, right, bottom = _pixels(face, area)
    face.paste(_photo(rng, (right - left, bottom - top)), (left, top))


def _photo(rng: Random, size: tuple[int, int]) -> Image.Image:
    """Return a texture with a photo's statistics: fractal noise in the colours of food, under some scattered pieces."""
    grey = Image.blend(noise(rng, size, (4, 4)), noise(rng, size, (rng.randint(6, 24),) * 2), rng.uniform(0.3, 0.8))
    hue = rng.gauss(0.08, 0.03) if rng.random() < 0.7 else rng.random()
    dark, middle = from_hsv(hue - 0.03, 0.9, rng.uniform(0.05, 0.5)), from_hsv(hue, rng.uniform(0.3, 0.8), 0.75)
    ramps = np.array([dark, middle, from_hsv(hue + 0.03, rng.uniform(0, 0.4), 1)]).T
    channels = [np.interp(np.asarray(grey), (40, 128, 215), ramp) for ramp in ramps]
    photo = Image.fromarray(np.dstack(channels).astype(np.uint8))
    pen, colours = ImageDraw.Draw(photo), [middle, pack_colour(rng), pack_colour(rng)]
    for _ in range(rng.choice([0, 4, 20])):
        centre = rng.uniform(0, size[0]), rng.uniform(0, size[1])
        pen.circle(centre, 1 + min(size) * rng.uniform(0.03, 0.12), rng.choice(colours), dark)
    return photo


def _pixels(face: Image.Image, area: Area) -> tuple[int, int, int, int]:
    """Return an area in pixels, at least one wide and high."""
    left, top, right, bottom = (round(share * side) for share, side in zip(area, face.size * 2, strict=True))
    return left, top, max(right, left + 1), max(bottom, top + 1)


def _shrunk(rng: Random, area: Area, least: float) -> Area:
    """Return an area about the same centre, whose sides are from `least` to 1 times as long."""
    left, top, right, bottom = area
    x, y = ((1 - rng.uniform(least, 1)) / 2 * side for side in (right - left, bottom - top))
    return left + x, top + y, right - x, bottom - y


def _opposite(area: Area) -> Area:
    left, top, right, bottom = area
    return 1 - right, 1 - bottom, 1 - left, 1 - top
