import io
import random
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from skulens.vision import ImageError, decoder, read_crop
from tests.support.pictures import PACKSHOTS, encoded, with_orientation

PICTURE = PACKSHOTS[2]
GREY = PICTURE.convert("L")
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "HEIF"]

# What a camera stores, for each orientation tag, so that a viewer shows `image` upright.
STORED = {
    1: lambda image: image,
    2: ImageOps.mirror,
    3: lambda image: image.rotate(180),
    4: ImageOps.flip,
    5: lambda image: image.transpose(Image.Transpose.TRANSPOSE),
    6: lambda image: image.rotate(90, expand=True),
    7: lambda image: image.transpose(Image.Transpose.TRANSVERSE),
    8: lambda image: image.rotate(-90, expand=True),
}


def difference(content, expected):
    """The mean error of a pixel, out of 255."""
    return np.abs(read_crop(content, 64).astype(int) - read_crop(encoded(expected), 64)).mean()


def refusal(content):
    with pytest.raises(ImageError) as caught:
        read_crop(content, 64)
    return caught.value


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_read_by_its_content(format):
    content = encoded(PICTURE, format)
    assert difference(content, PICTURE) < 3
    assert decoder.media_type(io.BytesIO(content)) == f"image/{format.lower()}"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_is_turned_upright_once(format, orientation):
    content = encoded(STORED[orientation](PICTURE), format, exif=with_orientation(orientation).tobytes())
    assert difference(content, PICTURE) < 3


@pytest.mark.parametrize("exif", [b"Exif\0\0rubbish", b"Exif\0\0II*\0\xff\xff\xff\xff", with_orientation(9).tobytes()])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damaged_metadata_does_not_spoil_a_photo(format, exif):
    assert difference(encoded(PICTURE, format, exif=exif), PICTURE) < 3


@pytest.mark.parametrize("format", ["MPO", "GIF", "TIFF", "WEBP", "PNG"])
def test_of_several_frames_the_first_is_read(format):
    content = encoded(PICTURE, format, save_all=True, append_images=[ImageOps.invert(PICTURE)])
    assert difference(content, PICTURE) < 3


@pytest.mark.parametrize(
    ("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("YCbCr", "TIFF"), ("LAB", "TIFF"), ("RGBA", "BMP")]
)
def test_colour_modes(mode, format):
    assert difference(encoded(PICTURE.convert(mode), format), PICTURE) < 4


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (np.asarray(GREY), "JPEG"),
        (np.asarray(GREY).astype(np.uint16) * 257, "PNG"),
        (np.asarray(GREY).astype(np.uint16) * 257, "TIFF"),
        ((np.asarray(GREY).astype(np.uint16) * 257).astype(">u2"), "TIFF"),
        (np.asarray(GREY).astype(np.int32) * 257, "TIFF"),
        (np.asarray(GREY).astype(np.float32) / 255, "TIFF"),
        (np.asarray(GREY).astype(np.float32), "TIFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else str(value.dtype),
)
def test_deep_greyscale_is_scaled_and_not_clipped(values, format):
    assert difference(encoded(Image.fromarray(values), format), GREY) < 2


def test_a_bilevel_scan():
    scan = GREY.convert("1")
    assert difference(encoded(scan, "TIFF", compression="group4"), scan.convert("RGB")) == 0


@pytest.mark.parametrize(
    ("mode", "format"),
    [
        ("RGBA", "PNG"),
        ("RGBA", "WEBP"),
        ("RGBA", "AVIF"),
        ("RGBA", "TIFF"),
        ("RGBA", "GIF"),
        ("LA", "PNG"),
        ("P", "PNG"),
    ],
)
def test_what_is_transparent_is_white(mode, format):
    cutout, on_white = Image.new("RGBA", (400, 400)), Image.new("RGB", (400, 400), "white")
    for image in (cutout, on_white):
        image.paste(PICTURE, (60, 20))
    assert difference(encoded(cutout.convert(mode), format), on_white.convert("L" if mode == "LA" else "RGB")) < 3


def test_a_colour_key_is_white():
    assert read_crop(encoded(Image.new("RGB", (9, 9), (1, 2, 3)), transparency=(1, 2, 3)), 8).min() == 255


def test_an_embedded_profile_is_applied_and_a_broken_one_is_not():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    swapped = Image.merge("RGB", PICTURE.split()[::-1])
    assert difference(encoded(swapped, icc_profile=red_for_blue), PICTURE) < 1
    assert difference(encoded(PICTURE, icc_profile=b"rubbish"), PICTURE) == 0


@pytest.mark.parametrize("content", [b"not a picture", b"%PDF-1.7\n", b"<svg/>", encoded(PICTURE, "EPS")[:2000]])
def test_other_files_are_named_as_not_images(content):
    assert refusal(content).code == "unsupported_image"


def test_an_empty_file():
    assert refusal(b"").code == "empty_image"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_a_cut_off_file_is_named_as_such(format, share):
    content = encoded(PICTURE, format)
    error = refusal(content[: int(len(content) * share)])
    assert error.code == "damaged_image"
    assert "cut off" in str(error)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.filterwarnings("ignore")
def test_any_damage_gives_a_crop_or_an_image_error(format):
    rng = random.Random(format)
    original = encoded(PICTURE.resize((48, 64)), format, exif=with_orientation(6).tobytes())
    outcomes = set()
    for _ in range(150):
        content = bytearray(original)
        for _ in range(rng.randint(1, 4)):
            content[rng.randrange(min(len(content), 400))] = rng.randrange(256)
        try:
            outcomes.add(read_crop(bytes(content), 16).shape)
        except ImageError:
            outcomes.add("refused")
    assert outcomes == {(16, 16, 3), "refused"}


@pytest.mark.parametrize("size", [(11_000, 11_000), (20_000, 20_000), (40_000, 1)])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels(size):
    error = refusal(encoded(Image.new("1", size)))
    assert error.code == "too_many_pixels"
    assert "120 megapixels" in str(error)


def test_too_many_bytes(tmp_path):
    with (tmp_path / "large.png").open("w+b") as file:
        file.write(encoded(PICTURE))
        file.truncate(decoder.MAX_BYTES + 1)
        assert refusal(file).code == "image_too_large"


def test_heic_without_its_extra_says_what_to_install():
    program = "import sys; sys.modules['pillow_heif'] = None; import skulens.vision as v; "
    program += "v.read_crop(sys.stdin.buffer.read(), 8)"
    run = subprocess.run([sys.executable, "-c", program], input=encoded(PICTURE, "HEIF"), capture_output=True)
    assert b"install skulens with its heif extra" in run.stderr


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_without_its_end_marker_is_read_and_one_that_is_cut_short_is_not(options):
    whole = encoded(PICTURE.resize((96, 96)), "JPEG", **options)
    for missing in (1, 2):
        assert np.array_equal(read_crop(whole[:-missing], 16), read_crop(whole, 16))
    at_a_restart = [whole.rindex(b"\xff\xd3")] if "restart_marker_blocks" in options else []
    for length in [*at_a_restart, len(whole) // 2, len(whole) - 40]:
        with pytest.raises(ImageError, match="cut off"):
            read_crop(whole[:length], 16)


def with_crop_box(image, box, orientation):
    """Pillow writes no crop box, so one takes the place of a colour profile of the same length."""
    left, top, right, bottom = box
    offsets = left + right - image.width, 2, top + bottom - image.height, 2
    content = encoded(image, "AVIF", quality=100, icc_profile=b"x" * 28, exif=with_orientation(orientation))
    content = content.replace(
        b"colrprof" + b"x" * 28, struct.pack(">4s8i", b"clap", right - left, 1, bottom - top, 1, *offsets)
    )
    properties = re.findall(rb"ispe|pixi|av1C|clap|colr|irot", content[content.index(b"ipco") : content.index(b"ipma")])
    at = content.index(properties.index(b"clap") + 1, content.index(b"ipma") + 15)
    return content[:at] + bytes([content[at] | 0x80]) + content[at + 1 :]  # which marks it as essential


@pytest.mark.parametrize(("orientation", "size"), [(1, (40, 20)), (6, (20, 40))])
def test_an_avif_is_cut_to_its_crop_box(orientation, size):
    stored = Image.new("RGB", (100, 60), "black")
    stored.paste("white", (10, 30, 50, 50))
    file = io.BytesIO(with_crop_box(stored, (10, 30, 50, 50), orientation))
    with decoder.decoded(file) as shown:
        assert (shown.size, decoder.read_header(file).size, np.min(shown) > 240) == (size, size, True)
