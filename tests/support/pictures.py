"""Pictures for tests: the demo's drawn packages."""

import io

from PIL import Image

from skulens.vision import packages

PACKSHOTS = [packages.draw(package) for package in packages.PACKAGES]


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def packshot(i):
    return encoded(PACKSHOTS[i])


def crop(i, seed=0):
    """Another view of package `i`."""
    return encoded(packages.on_shelf(PACKSHOTS[i], seed), "JPEG", quality=90)


def with_orientation(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif
