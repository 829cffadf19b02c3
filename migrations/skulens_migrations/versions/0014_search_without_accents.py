"""A SKU's search text gains its spelling without accents, and the UPC-A of each UPC-E."""

import re
import unicodedata

import sqlalchemy as sa
from alembic import op
from stdnum import ean

revision = "0014"
down_revision = "0013"

_PAGE = 5_000
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"})


def upgrade() -> None:
    skus, connection, last = sa.table("skus", sa.column("id"), sa.column("search_text")), op.get_bind(), -1
    store = skus.update().where(skus.c.id == sa.bindparam("row")).values(search_text=sa.bindparam("text"))
    while page := connection.execute(skus.select().where(skus.c.id > last).order_by(skus.c.id).limit(_PAGE)).all():
        if changed := [{"row": id, "text": new} for id, text in page if (new := _extended(text)) != text]:
            connection.execute(store, changed)
        last = page[-1].id


def _extended(text: str) -> str:
    lines = text.split("\n")
    plain = [re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", line)).translate(_LETTERS) for line in lines]
    added = [*(unicodedata.normalize("NFC", line) for line in plain), *filter(None, map(_expanded, lines))]
    return "\n".join([*lines, *(line for line in dict.fromkeys(added) if line not in lines)])


def _expanded(line: str) -> str | None:
    found = re.fullmatch(r"0{0,6}([01])([0-9]{6})([0-9])", re.sub(r"[\s-]", "", line))
    if not found or (found[1] == "1" and ean.is_valid(found[0].zfill(14))):
        return None
    system, body, check = found.groups()
    split = {"0": 2, "1": 2, "2": 2, "3": 3, "4": 4}.get(body[5], 5)
    maker, item = body[:split] + (body[5] if split == 2 else ""), body[split : 6 if split == 5 else 5]
    gtin = f"00{system}{maker:0<5}{item:0>5}{check}"
    return gtin if ean.is_valid(gtin) else None
