"""An AVIF file's crop box, the *clean aperture* of ISO/IEC 23008-12, which viewers apply and Pillow does not."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

_HEAD_BYTES = 2**20  # the metadata comes first, and is far smaller


def clean_aperture(file: IO[bytes], size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """Return the left, top, right and bottom of what is to be shown of the stored picture, before any turn.

    Returns None if the file has no crop box, or one that does not lie within a picture of this `size`.
    """
    file.seek(0)
    with suppress(LookupError, struct.error, ZeroDivisionError):
        numbers = struct.unpack(">IIIIiIiI", _primary_properties(file.read(_HEAD_BYTES))[b"clap"])
        width, height, across, down = (top / bottom for top, bottom in zip(numbers[::2], numbers[1::2], strict=True))
        left, top = round((size[0] - width) / 2 + across), round((size[1] - height) / 2 + down)
        right, bottom = left + round(width), top + round(height)
        if 0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]:
            return left, top, right, bottom
    return None


def _primary_properties(content: bytes) -> dict[bytes, bytes]:
    """Return the properties of the primary item by their types. A thumbnail or an alpha plane has its own."""
    meta = dict(_boxes(dict(_boxes(content))[b"meta"][4:]))
    primary, parts = int.from_bytes(meta[b"pitm"][4:]), dict(_boxes(meta[b"iprp"]))
    properties, links = list(_boxes(parts[b"ipco"])), parts[b"ipma"]
    id_bytes, index_bytes, at = 4 if links[0] else 2, 2 if links[3] & 1 else 1, 8
    while int.from_bytes(links[at : at + id_bytes]) != primary:
        at += id_bytes + 1 + index_bytes * links[at + id_bytes]
    starts = (at + id_bytes + 1 + index_bytes * nth for nth in range(links[at + id_bytes]))
    # An index counts from 1, and its first bit says whether the property is essential.
    indices = (int.from_bytes(links[start : start + index_bytes]) % 2 ** (8 * index_bytes - 1) for start in starts)
    return dict(properties[index - 1] for index in indices if index)


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and the content of each box in a run of them."""
    at = 0
    while at + 8 <= len(content) and (length := int.from_bytes(content[at : at + 4])) >= 8:
        yield content[at + 4 : at + 8], content[at + 8 : at + length]
        at += length
