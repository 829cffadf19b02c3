"""A scan's photo with its items and gaps drawn on it."""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from skulens.cli.client import Client, Json, Refused, segment
from skulens.cli.output import warn
from skulens.cli.scan_report import place
from skulens.core.text import printable

_SIDE = 3_000  # pixels at most
_COLOURS = {"match": "#00a650", "ambiguous": "#f5a300", "unknown": "#e5322d"}
_GAP_COLOUR = "#2f80ff"
_MAX_STEM = 60  # characters of the photo's name, so that the drawing's stays within any file system's limit


def is_picture_name(target: Path) -> bool:
    """Return whether `--draw` names a file to write, as opposed to a folder to write into."""
    return target.suffix.lower() in (".jpg", ".jpeg", ".png") and not target.is_dir()


def save_drawing(client: Client, scan: Json, target: Path) -> bool:
    """Draw a scan into a picture file, or into a new file in a folder. If that fails, say why and return False."""
    if not is_picture_name(target):
        stem = f"{Path(scan['filename']).stem[:_MAX_STEM]}-" if "filename" in scan else ""
        target /= f"{stem}{segment(scan['id'])}.jpg"
    try:
        with client.streaming(f"/v1/scans/{segment(scan['id'])}/photos/0?size={_SIDE}") as response:
            photo = Image.open(io.BytesIO(response.read()), formats=["JPEG"]).convert("RGB")
        target.parent.mkdir(parents=True, exist_ok=True)
        draw_scan(photo, scan).save(target, quality=90)
    except (Refused, OSError) as error:
        warn(f"{target} was not saved. {error}")
        return False
    warn(f"Saved {target}.")
    return True


def draw_scan(photo: Image.Image, scan: Json) -> Image.Image:
    """Draw a scan's boxes on its photo, which may have been scaled, and return the photo."""
    scale = photo.width / scan["photos"][0]["width"]
    pen = ImageDraw.Draw(photo)
    line = max(2, max(photo.size) // 450)

    def corners(boxed: Json) -> tuple[float, float, float, float]:
        x, y, width, height = (side * scale for side in boxed["box"])
        return x, y, x + width, y + height

    for gap in scan["gaps"]:
        left, top, right, bottom = corners(gap)
        pen.rectangle((left, top, right, bottom), outline=_GAP_COLOUR, width=line)
        pen.line((left, top, right, bottom, right, top, left, bottom), _GAP_COLOUR, line)
    for item in scan["items"]:
        pen.rectangle(corners(item), outline=_COLOURS[item["status"]], width=line)
    for item in scan["items"]:  # last, so that no neighbour's outline crosses a label
        left, top, right, bottom = corners(item)
        font = ImageFont.load_default(round(max(9, min((right - left) / 7, (bottom - top) / 4, 7 * line))))
        code = printable(item["sku"] or "?")
        while len(code) > 1 and pen.textlength(code, font) > right - left - 2 * line:
            code = f"{code[:-2]}…"
        label, at = f"{place(item)}\n{code}", (left + line, top + line)
        pen.rectangle(pen.textbbox(at, label, font, spacing=0, stroke_width=2), "black")
        pen.text(at, label, "white", font, spacing=0)
    return photo
