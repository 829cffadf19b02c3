"""Finding SKUs by parts of their code, name and barcodes.

Both databases index `search_text` by its trigrams. PostgreSQL uses its index by itself; SQLite's is a table to ask.
"""

from sqlalchemy import ColumnElement, and_, or_, text, true
from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.tables import SkuRow
from skulens.core.text import folded

INDEX = "sku_search"  # made by a migration, and kept up by the database

_FEW = 500  # of more, reading the SKUs in order soon fills a page


def searchable(code: str, name: str, own: list[str]) -> str:
    gtins = map(barcodes.canonical, [code, *own])  # many retailers use the barcode as the code
    return folded("\n".join(dict.fromkeys([code, name, *own, *gtins])))


def matching(session: Session, query: str) -> ColumnElement[bool]:
    if not (wanted := folded(query)).split():
        return true()
    readings = [list(dict.fromkeys(wanted.split()))]
    readings += [[gtin]] if (gtin := barcodes.canonical(wanted)) != wanted else []
    holds = or_(*(and_(*(SkuRow.search_text.contains(word, autoescape=True) for word in words)) for words in readings))
    phrases = [" ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= 3) for words in readings]
    if session.get_bind().dialect.name != "sqlite" or not all(phrases):
        return holds
    asking = text(f"SELECT rowid FROM {INDEX} WHERE {INDEX} MATCH :phrases LIMIT {_FEW}")
    found = session.scalars(asking, {"phrases": " OR ".join(f"({each})" for each in phrases)}).all()
    return holds if len(found) == _FEW else holds & SkuRow.id.in_(found)
