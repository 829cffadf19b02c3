"""Finding SKUs by parts of their code, name and barcodes, by a whole barcode, or by a label.

Both databases index `search_text` by its trigrams. PostgreSQL uses its index by itself; SQLite's is a table to ask.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Text, and_, column, func, or_, select, text, true
from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.tables import SkuRow
from skulens.core.text import folded, unaccented

INDEX = "sku_search"  # made by a migration, and kept up by the database

_MAX_INDEX_HITS = 500  # with more hits than this, reading the SKUs in order soon fills a page
_MAX_SEARCHES = 200  # for barcodes; with more, reading every SKU is quicker
_MAX_CANDIDATES = 50  # of one such search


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


def label_condition(session: Session, label: str) -> ColumnElement[bool]:
    """Return the condition that a SKU has a label, which is written as `name:value`."""
    pairs_of = func.json_each if session.get_bind().dialect.name == "sqlite" else func.json_each_text
    pairs = pairs_of(SkuRow.labels).table_valued(column("key", Text), column("value", Text))
    return select(1).select_from(pairs).where(pairs.c.key + ":" + pairs.c.value == label).exists()


def barcode_owners(session: Session, wanted: Sequence[str]) -> dict[str, list[tuple[int, str]]]:
    """Return the id and code of each SKU that has one of these barcodes, by the barcode's canonical form.

    A code that is a GTIN counts as a barcode.
    """
    forms, owners = set(map(barcodes.canonical, wanted)), defaultdict[str, list[tuple[int, str]]](list)
    query = select(SkuRow.id, SkuRow.code, SkuRow.barcodes).order_by(SkuRow.code).execution_options(yield_per=10_000)
    if len(forms) <= _MAX_SEARCHES:
        first = select(SkuRow.id).limit(_MAX_CANDIDATES)
        hits = [session.scalars(first.where(search_condition(session, form))).all() for form in forms]
        if all(len(ids) < _MAX_CANDIDATES for ids in hits):
            query = query.where(SkuRow.id.in_({sku_id for ids in hits for sku_id in ids}))
    for sku_id, code, own in session.connection().execute(query):
        for form in forms.intersection(map(barcodes.canonical, [code, *own])):
            owners[form].append((sku_id, code))
    return owners
