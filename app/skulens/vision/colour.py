"""Conversion of any colour mode and bit depth to 8-bit sRGB, as an image viewer would show it."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag

_SRGB = ImageCms.createProfile("sRGB")
_WHITE_IS_ZERO = 0  # a value of TIFF's PhotometricInterpretation


def to_srgb(image: Image.Image) -> Image.Image:
    """Return the picture in mode RGB, with anything transparent laid on white. May change `image` in place."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    alpha = None
    if image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA")
        image = _in_mode(image, "LA" if grey else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert("L" if grey else "RGB")
    elif image.mode not in ("L", "CMYK"):
        image = _in_mode(image, "RGB")
    if profile:
        # A profile that is damaged, or is for another colour space, is ignored, as viewers do.
        with suppress(ImageCms.PyCMSError):
            in_place = image.mode == "RGB"
            converted = ImageCms.profileToProfile(image, io.BytesIO(profile), _SRGB, outputMode="RGB", inPlace=in_place)
            image = converted or image
    image = _in_mode(image, "RGB")
    if alpha is not None:
        image.paste("white", mask=alpha.point(lambda opacity: 255 - opacity))
    return image


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    """Convert to `mode` only if needed, because `convert` always copies and a phone photo takes 200 MB."""
    return image if image.mode == mode else image.convert(mode)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale 16-bit or 32-bit greyscale to 8 bits. Pillow's `convert` would clip nearly all of it to white."""
    values = np.asarray(image)
    tiff_tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        white = 2 ** tiff_tags.get(Tag.BitsPerSample, (16,))[0] - 1
    else:
        # 32-bit integers and floats declare no range, so take the first usual one that holds the picture.
        if image.mode == "I" and tiff_tags.get(Tag.SampleFormat, (1,))[0] == 1:
            values = values.view(np.uint32)
        values = np.nan_to_num(values, posinf=0, neginf=0)
        brightest = values.max()
        white = next((top for top in (1, 2**8 - 1, 2**16 - 1) if brightest < 2 * top), 2**32 - 1)
    grey = (values * np.float32(255 / white)).round().clip(0, 255).astype(np.uint8)
    if image.mode.startswith("I;16") and tiff_tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    if "transparency" in image.info:
        grey[values == image.info["transparency"]] = 255
    return Image.fromarray(grey)
