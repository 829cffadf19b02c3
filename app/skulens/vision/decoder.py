"""The image decoder, which turns a file into an upright sRGB picture or raises an error that names the cause."""

import hashlib
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from PIL import Image
from PIL.ExifTags import Base as Tag

from skulens.vision.avif import clean_aperture
from skulens.vision.colour import to_srgb
from skulens.vision.turns import decoding_turn

MAX_BYTES = 150 * 2**20
MAX_PIXELS = 120_000_000
MAX_SIDE = 32_768
TOO_LARGE = ("image_too_large", "too_many_pixels")  # the codes of an image past those limits
ASPECT_TOLERANCE = 0.03  # how far rounding may change a resized copy's aspect ratio
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif"),
)

# Naming the formats keeps Pillow from trying others, such as EPS, which it would hand to Ghostscript.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF"]
with suppress(ImportError):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    _FORMATS.append("HEIF")

# Pillow's own guard only warns at first, and starts below our limit, which is checked here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

MAX_JPEG_REDUCTION = 8
_JPEG = ("JPEG", "MPO")

_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_QUARTER_TURNS = [_TRANSPOSE_BY_ORIENTATION[orientation] for orientation in (5, 6, 7, 8)]
_END_MARKER = b"\xff\xd9"
_RESTARTS = b"".join(b"\xa7\x5c" * 64 + bytes([0xFF, 0xD0 + number]) for number in range(8))  # each after some noise
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")


class ImageError(ValueError):
    """The error for an unusable image or box. `code` is stable; the message names the cause and the remedy."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class Header(NamedTuple):
    """An image file's size once it is upright, and the transposition that makes it so."""

    size: tuple[int, int]
    transpose: Image.Transpose | None


@contextmanager
def decoded(file: IO[bytes], *, min_side: int | None = None, reduction: int = 1) -> Iterator[Image.Image]:
    """Decode the first frame of `file`, and yield it upright and in sRGB. It is only valid inside the block.

    The format is detected from the content. A JPEG is far quicker to decode at a reduced scale: at a `reduction` of 2,
    4 or 8, or at any that leaves both sides `min_side` long. Raises `ImageError` if the file cannot be used.
    """
    image = _open(file)
    full = image.width * image.height
    least = (min_side, min_side) if min_side else (max(image.width // reduction, 1), max(image.height // reduction, 1))
    if min_side or reduction > 1:
        image.draft(None, least)
    # At any scale, all of a JPEG's coefficients are read, and those of a progressive one are held too.
    with decoding_turn(max(image.width * image.height, full if image.info.get("progressive") else full // 16)):
        try:
            _load(image)
        except ImageError:
            if image.format not in _JPEG or not (whole := _with_end_marker(file)):
                raise
            image = _open(whole)
            image.draft(None, least)
            _load(image)
        transpose, shown = _upright_transpose(image), _shown_part(image, file)
        image = to_srgb(image.crop(shown) if shown else image)
        if transpose is not None:
            image = image.transpose(transpose)
        yield image


def read_header(file: IO[bytes]) -> Header:
    """Return an image's upright size and its orientation, without decoding a JPEG. Raises `ImageError`."""
    image = _open(file)
    left, top, right, bottom = _shown_part(image, file) or (0, 0, *image.size)
    width, height = right - left, bottom - top
    with decoding_turn(width * height if image.format == "PNG" else 0):  # whose metadata may follow its pixels
        transpose = _upright_transpose(image)
    is_turned = transpose in _QUARTER_TURNS and image.format != "TIFF"  # Pillow states a TIFF's size upright
    return Header((height, width) if is_turned else (width, height), transpose)


def jpeg_size(file: IO[bytes]) -> tuple[int, int] | None:
    """Return a JPEG's upright size, or None for a format that has no reduced scale. Raises `ImageError`."""
    return read_header(file).size if _open(file).format in _JPEG else None


def media_type(file: IO[bytes]) -> str:
    """Return the media type that an image's header shows, or raise `ImageError`."""
    image_format = str(_open(file).format)
    return "image/jpeg" if image_format == "MPO" else f"image/{image_format.lower()}"


def _open(file: IO[bytes]) -> Image.Image:
    """Read the header alone, and refuse a file that is empty or past the limits."""
    size = file.seek(0, io.SEEK_END)
    if size == 0:
        raise ImageError("empty_image", "The file is empty.")
    if size > MAX_BYTES:
        raise ImageError(
            "image_too_large", f"The file has {size:,} bytes; the limit is {MAX_BYTES // 2**20} MiB. Save it as a JPEG."
        )
    file.seek(0)
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise _too_many_pixels("too many") from error
    except (OSError, ValueError, RuntimeError, EOFError, OverflowError) as error:
        raise _unreadable(file) from error
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise _too_many_pixels(f"{image.width:,} x {image.height:,}")
    return image


def _load(image: Image.Image) -> None:
    try:
        image.load()
    except MemoryError:
        raise
    except Exception as error:  # each decoder has exceptions of its own
        raise _damaged(str(image.format)) from error


def _with_end_marker(file: IO[bytes]) -> IO[bytes] | None:
    """Return a JPEG with the end marker that some cameras leave off, or None if more than that is missing.

    Given the marker, libjpeg makes up any rows that are missing. So it is whole if no pixel depends on what is added.
    """
    file.seek(0)
    content, digests = file.read().removesuffix(b"\xff"), set[bytes]()
    for ending in (b"", _RESTARTS):
        with _open(io.BytesIO(content + ending + _END_MARKER)) as image, decoding_turn(image.width * image.height):
            _load(image)
            digests.add(hashlib.sha256(image.tobytes()).digest())
    return io.BytesIO(content + _END_MARKER) if len(digests) == 1 else None


def _shown_part(image: Image.Image, file: IO[bytes]) -> tuple[int, int, int, int] | None:
    return clean_aperture(file, image.size) if image.format == "AVIF" else None


def _upright_transpose(image: Image.Image) -> Image.Transpose | None:
    """Return the transposition that makes a loaded picture upright, or None if it needs none.

    `ImageOps.exif_transpose` will not do, because it also rewrites the EXIF data and fails on odd tags.
    """
    try:
        return _TRANSPOSE_BY_ORIENTATION.get(image.getexif().get(Tag.Orientation, 1))
    except (SyntaxError, ValueError, OSError):  # damaged metadata does not spoil good pixels
        return None


def _unreadable(file: IO[bytes]) -> ImageError:
    """Return the error for a file that Pillow cannot open. Its first bytes tell damaged from unsupported."""
    file.seek(0)
    head = file.read(32)
    if "HEIF" not in _FORMATS and head[4:8] == b"ftyp" and any(brand in head for brand in _HEIC_BRANDS):
        return ImageError("unsupported_image", "The file is HEIC: install skulens with its heif extra, or send a JPEG.")
    for name in _FORMATS:
        accepts = Image.OPEN[name][1]
        if accepts and accepts(head[:16]) is True:
            return _damaged(name)
    return ImageError("unsupported_image", f"The file is not an image in a supported format ({', '.join(_FORMATS)}).")


def _damaged(image_format: str) -> ImageError:
    return ImageError(
        "damaged_image",
        f"The {image_format} file is cut off, damaged, or of a variant that cannot be read. Save and send it again.",
    )


def _too_many_pixels(size: str) -> ImageError:
    limit = f"{MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} pixels a side"
    return ImageError("too_many_pixels", f"The image has {size} pixels; the limit is {limit}. Scale it down.")
