"""Finding SKUs by parts of their code, name and barcodes.

Both databases index `search_text` by its trigrams. PostgreSQL uses its index by itself; SQLite's is a table to ask.
"""

from sqlalchemy import ColumnElement, and_, or_, text, true
from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.tables import SkuRow
from skulens.core.text import folded, unaccented

INDEX = "sku_search"  # made by a migration, and kept up by the database

_MAX_INDEX_HITS = 500  # with more hits than this, reading the SKUs in order soon fills a page


def searchable(code: str, name: str, sku_barcodes: list[str]) -> str:
    """Return the case-folded text by which a SKU is found. It has each word with its accents, and without."""
    gtins = map(barcodes.canonical, [code, *sku_barcodes])  # many retailers use the barcode as the code
    lines = [folded(line) for line in (code, name, *sku_barcodes, *gtins)]
    return "\n".join(dict.fromkeys([*lines, *map(unaccented, lines)]))


def search_condition(session: Session, query: str) -> ColumnElement[bool]:
    """Return the condition that a SKU's text holds every word of `query`, or the GTIN that `query` spells."""
    wanted = folded(query)
    if not wanted.split():
        return true()
    readings = [list(dict.fromkeys(wanted.split()))]
    gtin = barcodes.canonical(wanted)
    if gtin != wanted:
        readings.append([gtin])
    holds = or_(*(and_(*(SkuRow.search_text.contains(word, autoescape=True) for word in words)) for words in readings))
    # A trigram index cannot find a word of under three characters.
    phrases = [" ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= 3) for words in readings]
    if session.get_bind().dialect.name != "sqlite" or not all(phrases):
        return holds
    lookup = text(f"SELECT rowid FROM {INDEX} WHERE {INDEX} MATCH :phrases LIMIT {_MAX_INDEX_HITS}")
    hits = session.scalars(lookup, {"phrases": " OR ".join(f"({each})" for each in phrases)}).all()
    return holds if len(hits) == _MAX_INDEX_HITS else holds & SkuRow.id.in_(hits)
