"""Pictures that a tiny network can learn in a second."""

import zlib

import numpy as np
from PIL import Image


def picture(sku, view):
    """Coloured squares that are the SKU's own, under a light and a noise that are the view's."""
    own = np.random.default_rng(zlib.crc32(ascii(sku).encode())).uniform(60, 160, (4, 4, 3))
    rng = np.random.default_rng(zlib.crc32(ascii((sku, view)).encode()))
    squares = own * rng.uniform(0.7, 1.3) + rng.normal(0, 22, own.shape)
    return Image.fromarray(squares.clip(0, 255).astype(np.uint8)).resize((48, 64), Image.Resampling.BICUBIC)
