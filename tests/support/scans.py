"""A shelf of the drawn packages, and short ways to scan it."""

import json
from itertools import groupby

from PIL import Image

from tests.support.api import files, ok
from tests.support.pictures import PACKSHOTS, encoded

WAIT = {"Prefer": "wait=120"}
SIGNS = {"ok": ".", "empty": "E", "wrong": "W", "unsure": "?", "not_visible": "-"}
CODES = "ABCDE"
PACKS = {code: picture.convert("RGB").resize((150, 220)) for code, picture in zip(CODES, PACKSHOTS, strict=False)}


def shelf(*rows):
    """A picture with these rows of packs, in which a space is a gap, and its boxes in reading order."""
    picture = Image.new("RGB", (60 + 155 * max(map(len, rows)), 20 + 270 * len(rows)), (60, 60, 60))
    boxes = []
    for row, codes in enumerate(rows):
        for column, code in enumerate(codes):
            if code != " ":
                boxes.append([30 + 155 * column, 30 + 270 * row, 150, 220])
                picture.paste(PACKS[code], tuple(boxes[-1][:2]))
    return picture, boxes


def stock(api, codes):
    for code in codes:
        api.register(code, encoded(PACKS[code]))


def send(api, *rows, headers=WAIT, **form):
    picture, boxes = shelf(*rows)
    return api.post(
        "/v1/scans", data={"boxes": json.dumps(boxes)} | form, files=files(encoded(picture)), headers=headers
    )


def scan(api, *rows, **form):
    found = ok(send(api, *rows, **form), 201)
    assert found["state"] == "succeeded", found["error"]
    return found


def url(found, item=None):
    """Of a scan, or of its item at this index."""
    return f"/v1/scans/{found['id']}" + ("" if item is None else f"/items/{found['items'][item]['id']}")


def reread(api, found):
    return ok(api.get(url(found), headers=WAIT))


def skus(found):
    """The items' SKUs in reading order, with ? for none."""
    return "".join(item["sku"] or "?" for item in found["items"])


def warnings(found):
    return [warning["code"] for warning in found["warnings"]]


def plan(api, name, *rows):
    """Store a planogram whose rows have a letter for each facing."""
    blocks = [[{"sku": sku, "facings": len(list(equal))} for sku, equal in groupby(row)] for row in rows]
    response = api.put(f"/v1/planograms/{name}", json={"rows": blocks})
    assert response.is_success, response.text
    return response.json()


def compliance(api, found, **options):
    return ok(api.get(url(found) + "/compliance", **options))


def signs(found):
    """A compliance's states, with a sign for each position."""
    return "".join(SIGNS[position["state"]] for position in found["positions"])
