"""A made-up aisle: bays of shelves, stocked as a shop would stock them, with all that is not a product around them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from PIL import Image

from skulens_training.detection.drawing import artwork
from skulens_training.detection.drawing.packs import FORMS, Form, Pack
from skulens_training.detection.drawing.renderer import Camera, Quad, Texture, texture

Supplier = Callable[[Form, int], Pack]

_BRANDS = 8  # of a form, for each unit of its weight
_LINES_DEEP = 3  # packs further back than these hardly show


@dataclass(frozen=True)
class Placed:
    """A pack on a shelf. Its first quad is its front. It is `foremost` if no other stands before it."""

    quads: list[Quad]
    foremost: bool


class Aisle:
    """What a camera sees of one aisle.

    Its packs are mostly of the forms in `department`, and `supplier` gives a pack for a form and a brand's number.
    `resolution` is the pixels a centimetre of the fittings' textures.
    """

    def __init__(
        self, rng: Random, camera: Camera, department: Sequence[Form], resolution: float, supplier: Supplier
    ) -> None:
        self.packs: list[Placed] = []
        self.fittings: list[Quad] = []
        self.depth = rng.uniform(30, 55)
        self.height = camera.target[1] + rng.uniform(45, 170)
        self._rng, self._camera, self._resolution = rng, camera, resolution
        self._department, self._supplier = department, supplier
        self._untidiness = rng.choice([0.15, 0.4, 0.7, 1.3])
        self._emptiness = rng.choice([0, 0, 0.03, 0.05, 0.1, 0.3])
        self._crowding = rng.choice([0.05, 0.2, 0.5, 1, 2])
        self._hanging = rng.random() < 0.04
        self._style_fittings()

        reach = 350
        self.left = rng.choice([-reach, -reach, -reach, -rng.uniform(40, 130)])
        self.right = rng.choice([reach, reach, reach, rng.uniform(40, 130)])
        x, width = self.left, rng.uniform(65, 130)
        levels = self._levels()
        while x < self.right:
            levels = levels if rng.random() < 0.5 else self._levels()
            self._add_bay(x, width, levels)
            x += width
        self.right = x
        self._add_surroundings()
        if rng.random() < 0.15:
            self._add_doors()

    def _style_fittings(self) -> None:
        rng = self._rng
        metal = artwork.neutral_colour(rng)
        self._back = texture(
            artwork.surface(rng, (256, 384), metal if rng.random() < 0.7 else artwork.neutral_colour(rng))
        )
        self._board = texture(artwork.surface(rng, (192, 64), metal))
        self._rail = self._strip(artwork.pack_colour(rng) if rng.random() < 0.35 else metal)
        self._rail_height = rng.uniform(2, 5)
        self._fence = rng.random() < 0.15
        paper = rng.choice([(240, 240, 235), (190, 195, 190), (150, 155, 150), (245, 220, 60)])
        frame = rng.choice([paper, (240, 240, 240), (30, 30, 30)])
        self._tag_size = rng.uniform(4.5, 9), rng.uniform(2.8, 4.8)
        self._tags = [texture(artwork.price_tag(rng, self._in_pixels(*self._tag_size), paper, frame)) for _ in range(4)]
        loud = rng.choice([(220, 30, 30), (250, 220, 30), artwork.pack_colour(rng)])
        self._offer = texture(artwork.price_tag(rng, self._in_pixels(10, 10), loud, rng.choice([loud, paper])))
        self._offers = rng.choice([0, 0.03, 0.1, 0.4])

    def _strip(self, colour: artwork.Colour) -> Texture:
        """Return the texture of a moulded strip, which is light and dark along its length."""
        strip = Image.new("RGB", (1, 8), colour)
        strip.paste(
            self._rng.choice(["black", "white"]),
            mask=artwork.noise(self._rng, (1, 8), (1, 8)).point(lambda grey: grey // 3),
        )
        return texture(strip)

    def _levels(self) -> list[tuple[float, float, Form]]:
        """Return the height, the headroom and the usual form of each shelf of a bay, from the floor up."""
        rng, y, levels = self._rng, 12.0, []
        while y < self.height:
            form = rng.choice(self._department)
            tiers = rng.choice([1, 2, 2, 3, 3, 4, 5]) if rng.random() < form.stacks else 1
            room = min(rng.uniform(*form.heights) * tiers, 42) + rng.uniform(2, 7)
            levels.append((y, room, form))
            y += room + self._rail_height
        return levels

    def _add_bay(self, left: float, width: float, levels: list[tuple[float, float, Form]]) -> None:
        top = levels[-1][0] + self._rng.choice([0, levels[-1][1]])
        self._add_panel(left, top, self.depth, width, top, self._back)
        self._add_panel(left - 1.5, top, self.depth - 1, 3, top, self._rail.T, 0.6)
        for y, room, form in levels:
            if not self._camera.sees((left + width / 2, y + room / 2, 0), width * 0.7):
                continue
            if not self._hanging:
                self.fittings.append(Quad((left, y, self.depth), (width, 0, 0), (0, 0, -self.depth), self._board))
                self._add_panel(left + 0.2, y + 0.4, -0.6, width - 0.4, self._rail_height, self._rail)
            if self._fence:
                self._add_panel(left, y + 4, -0.5, width, 0.5, self._rail)
            self._stock(left + 0.5, left + width - 0.5, y, room, form)

    def _stock(self, x: float, right: float, y: float, room: float, usual: Form) -> None:
        """Fill a shelf with blocks of facings, each with its price tag."""
        rng, brand, form = self._rng, 0, usual
        while x < right - 4:
            if not brand or rng.random() < 0.45:
                form = usual if rng.random() < 0.8 else rng.choice([*self._department, rng.choice(FORMS)])
                brand = rng.randint(1, round(_BRANDS * form.weight))
            if not self._camera.sees((x + 15, y + room / 2, 0), room + 15):
                x += 10
                continue
            pack = self._supplier(form, brand).fitted(room - 1)
            pitch = pack.width + rng.uniform(-0.3 if pack.soft else 0.05, 1) * self._crowding
            facings = min(rng.choice([1, 1, 2, 2, 2, 3, 3, 4, 6]), int((right - x) / pitch))
            if not facings:
                x += 2
                continue
            stacked = not self._hanging and rng.random() < form.stacks + 0.4
            tiers = max(int(room / pack.height), 1) if stacked else 1
            sold_out = rng.random() < self._emptiness / 2
            for facing in range(0 if sold_out else facings):
                self._add_line(pack, x + pitch * (facing + 0.5), y + (room - pack.height) * self._hanging, tiers)
            if not self._hanging and rng.random() < 0.12:
                self._add_tray(x, y, pitch * facings, pack.height, tiers)
            self._add_tag(x + rng.uniform(0, pitch * facings - 5), y + (room + 2) * self._hanging)
            x += pitch * facings + rng.expovariate(1) * self._crowding

    def _add_line(self, pack: Pack, x: float, y: float, tiers: int) -> None:
        """Add one facing's packs: its stack, and those behind it. Shoppers have taken some from the front."""
        rng, untidiness = self._rng, self._untidiness
        if rng.random() < self._emptiness / 2:
            return
        z = abs(rng.gauss(0.5, untidiness)) + (rng.uniform(4, 25) if rng.random() < self._emptiness + 0.04 else 0)
        hidden = 0
        for _ in range(rng.randint(1, _LINES_DEEP + 1)):
            count = tiers if rng.random() < 0.65 else rng.randint(max(hidden, 1), tiers)
            for tier in range(max(hidden - 2, 0), count):
                base = np.array(
                    [x + rng.gauss(0, 0.45 * untidiness), y + tier * pack.height, z + rng.random() * untidiness]
                )
                quads = list(pack.quads(rng, base, len(self.packs) + 1, untidiness, self._camera.position))
                self.packs.append(Placed(quads, foremost=not hidden))
            hidden = max(hidden, count)
            z += pack.depth + 0.5
            if z + pack.depth > self.depth:
                break

    def _add_tray(self, x: float, y: float, width: float, height: float, tiers: int) -> None:
        """Add the cut-open case that a block of facings came in."""
        rng = self._rng
        colour = artwork.cardboard_colour(rng) if rng.random() < 0.6 else artwork.pack_colour(rng)
        lip, wall = height * rng.uniform(0.12, 0.35), height * tiers * rng.uniform(0.4, 1.1)
        self._add_panel(
            x, y + lip, -0.3, width, lip, texture(artwork.small_print(rng, self._in_pixels(width, lip), colour))
        )
        plain = texture(Image.new("RGB", (1, 1), colour))
        self._add_panel(x, y + wall, self.depth * 0.7, width, wall, plain)
        self.fittings += [
            Quad((edge, y + wall, 0), (0, 0, self.depth * 0.7), (0, -wall, 0), plain, 0.8) for edge in (x, x + width)
        ]

    def _add_tag(self, x: float, y: float) -> None:
        rng = self._rng
        if rng.random() < self._offers:
            self._add_panel(x - 1, y + rng.uniform(0, 3), -1, rng.uniform(7, 14), rng.uniform(6, 12), self._offer)
        if rng.random() < 0.85:
            self._add_panel(x, y + rng.uniform(0, 0.8), -1.2, *self._tag_size, rng.choice(self._tags), 1.05)

    def _add_surroundings(self) -> None:
        """Add the floor, the plinth, the ends of the run of shelves, and perhaps a poster."""
        rng, width = self._rng, self.right - self.left
        floor = texture(artwork.surface(rng, (384, 256), artwork.neutral_colour(rng)))
        self.fittings.append(Quad((-450, 0, 300), (900, 0, 0), (0, 0, -600), floor))
        self._add_panel(self.left, 12, 2, width, 12, self._board, 0.6)
        if rng.random() < 0.5:
            end = texture(artwork.clutter(rng, (96, 256))) if rng.random() < 0.4 else self._board
            self.fittings += [
                Quad((x, self.height, -2), (0, 0, self.depth), (0, -self.height, 0), end)
                for x in (self.left, self.right)
            ]
        if rng.random() < 0.2:
            size = rng.uniform(15, 50), rng.uniform(15, 50)
            poster = artwork.price_tag(rng, self._in_pixels(*size), artwork.pack_colour(rng), artwork.pack_colour(rng))
            self._add_panel(rng.uniform(-90, 70), rng.uniform(40, self.height + 30), -4, *size, texture(poster))

    def _add_doors(self) -> None:
        """Add the frames and the handles of a fridge's glass doors."""
        rng = self._rng
        frame, width, step = self._strip(artwork.neutral_colour(rng)).T, rng.uniform(1.5, 7), rng.uniform(60, 85)
        for x in np.arange(self.left + rng.uniform(0, step), self.right, step).tolist():
            self._add_panel(x, self.height + 30, -8, width, self.height + 30, frame)
            self._add_panel(x + width + 2, 140, -12, 1.5, 50, frame)

    def _add_panel(
        self, x: float, top: float, z: float, width: float, height: float, face: Texture, light: float = 1.0
    ) -> None:
        """Add an upright rectangle that faces the aisle."""
        self.fittings.append(Quad((x, top, z), (width, 0, 0), (0, -height, 0), face, light))

    def _in_pixels(self, width: float, height: float) -> tuple[int, int]:
        return max(round(width * self._resolution), 4), max(round(height * self._resolution), 4)
