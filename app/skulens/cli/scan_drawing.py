"""A scan's photo, or its panorama, with its items and gaps drawn on it, or with its faults."""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from skulens.cli.client import Client, Json, explain, segment
from skulens.cli.output import warn
from skulens.core.text import printable
from skulens_client import ApiError

_SIDE = 3_000  # pixels at most
_COLOURS = {"match": "#00a650", "ambiguous": "#f5a300", "unknown": "#e5322d"}
_GAP_COLOUR = "#2f80ff"
_ACTION_COLOURS = {"fill": _GAP_COLOUR, "move": "#c026d3", "remove": "#e5322d", "check": "#f5a300"}
_MAX_STEM = 60  # characters of the photo's name, so that the drawing's stays within any file system's limit


def place(item: Json) -> str:
    """Return an item's row and position, such as "2.5", by which the commands also take it."""
    return f"{item['row']}.{item['position']}"


def box_of(located: Json) -> list[float]:
    """Return the box of an item or a gap on its scan's one picture, which is the panorama if there is one."""
    return list(located.get("panorama_box") or located["box"])


def is_picture_name(target: Path) -> bool:
    """Return whether `--draw` names a file to write, as opposed to a folder to write into."""
    return target.suffix.lower() in (".jpg", ".jpeg", ".png") and not target.is_dir()


def save_drawing(client: Client, scan: Json, target: Path) -> bool:
    """Draw a scan into a picture file, or into a new file in a folder. If that fails, say why and return False.

    A scan that holds its `compliance` is drawn with its faults alone.
    """
    if not is_picture_name(target):
        stem = f"{Path(scan['filename']).stem[:_MAX_STEM]}-" if "filename" in scan else ""
        target /= f"{stem}{segment(scan['id'])}.jpg"
    picture = f"panorama?size={2 * _SIDE}" if scan["panorama"] else f"photos/0?size={_SIDE}"
    try:
        content = client.api.read(f"/v1/scans/{segment(scan['id'])}/{picture}")
        photo = Image.open(io.BytesIO(content), formats=["JPEG"]).convert("RGB")
        target.parent.mkdir(parents=True, exist_ok=True)
        draw_scan(photo, scan).save(target, quality=90)
    except (ApiError, OSError) as error:
        warn(f"{target} was not saved. {explain(error) if isinstance(error, ApiError) else error}")
        return False
    warn(f"Saved {target}.")
    return True


def draw_scan(photo: Image.Image, scan: Json) -> Image.Image:
    """Draw a scan's boxes on its photo, which may have been scaled, and return the photo."""
    scale = photo.width / (scan["panorama"] or scan["photos"][0])["width"]
    pen = ImageDraw.Draw(photo)
    line = max(2, min(max(photo.size), 2 * photo.height) // 450)

    def corners(boxed: Json) -> tuple[float, float, float, float]:
        x, y, width, height = (side * scale for side in box_of(boxed))
        return x, y, x + width, y + height

    if "compliance" in scan:
        font = ImageFont.load_default(9 * line)
        for number, action in enumerate(scan["compliance"]["actions"], 1):
            for each in action["places"]:
                left, top, *_ = box = corners(each)
                pen.rectangle(box, outline=_ACTION_COLOURS[action["kind"]], width=2 * line)
                pen.text(
                    (left + 3 * line, top + 2 * line),
                    str(number),
                    "white",
                    font,
                    stroke_width=line,
                    stroke_fill="black",
                )
        return photo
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
