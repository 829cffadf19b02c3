"""A month's reports over 500 stores, with ten million stored items against one million.

    python benchmarks/report_speed.py [--databases URL URL] [--stores N]

Each store has five shelves of 100 facings, which are scanned once a week: for 4 weeks in one database, and for 40 in
the other. The scans are synthetic, and some products stay missing for months. The databases are new SQLite files, or
two empty ones that `--databases` names. Exits with 1 on a miss.
"""

import argparse
import sys
import tempfile
from datetime import datetime, timedelta
from functools import partial

import numpy as np
from installation import Targets, in_turns
from sqlalchemy import insert, text

from skulens.catalogue.tables import SkuRow
from skulens.core.database import Database, migrate, now
from skulens.reports import availability, compliance, misplaced, share, shelves
from skulens.reports.schemas import AvailabilityQuery, ReportQuery, ShareQuery
from skulens.reports.table import make_report
from skulens.scans.tables import COUNT, Availability, ScanRow, SummaryRow, sort_key_of

SHELVES, FACINGS, SKUS = 5, 100, 40  # of a store, of a shelf, and on a shelf
WEEKS = (4, 40)
REPORTS = {
    "share by brand": (share.build, ShareQuery(by="brand")),
    "availability": (availability.build, AvailabilityQuery()),
    "misplaced": (misplaced.build, ReportQuery()),
    "compliance": (compliance.build, ReportQuery()),
    "shelves": (shelves.build, ReportQuery()),
}
_ADD_ITEMS = text(
    "INSERT INTO scan_items (scan_id, photo, box, sku_id, corrected, status, matches) "
    "SELECT scans.id, 0, '[0, 0, 90, 140]', skus.id, false, 'match', '[]' FROM scans, skus "
    "WHERE scans.id >= :first AND skus.id <= :facings ORDER BY scans.id"
)


def fill(url: str, stores: int, weeks: int) -> Database:
    """Return a database with a scan of each shelf for each of the last weeks."""
    migrate(url)
    db, rng = Database(url), np.random.default_rng(0)
    fixed = {"name": "A synthetic product", "barcodes": [], "active": True, "search_text": ""}
    with db.write() as session:
        numbers = range(1, SHELVES * SKUS + 1)
        session.execute(
            insert(SkuRow), [{"id": n, "code": str(n), "labels": {"brand": f"B{n % 12}"}, **fixed} for n in numbers]
        )
    is_delisted = rng.random((stores, SHELVES, SKUS)) < 0.01
    for week in range(weeks):
        first, taken_at = week * stores * SHELVES + 1, now() - timedelta(weeks=weeks - 1 - week)
        places = enumerate(np.ndindex(stores, SHELVES), first)
        rows = [
            scan(number, *place, taken_at, is_delisted[place] | (rng.random(SKUS) < 0.04), rng)
            for number, place in places
        ]
        with db.write() as session:
            for table, values in zip((ScanRow, SummaryRow), zip(*rows, strict=True), strict=True):
                session.execute(insert(table), values)
            session.execute(_ADD_ITEMS, {"first": first, "facings": FACINGS})
    if not url.startswith("sqlite"):
        with db.write() as session:
            session.execute(text("ANALYZE"))  # as autovacuum would have
    return db


def scan(
    number: int, store: int, shelf: int, taken_at: datetime, is_missing: np.ndarray, rng: np.random.Generator
) -> tuple[dict[str, object], dict[str, object]]:
    """Return the values of one scan, and of its summary."""
    counts = np.zeros(SKUS, COUNT)
    counts["sku"], counts["is_expected"] = shelf * SKUS + np.arange(1, SKUS + 1), True
    counts["facings"] = counts["area"] = rng.multinomial(FACINGS, ~is_missing / (~is_missing).sum())
    counts["sure_facings"] = counts["sure_area"] = counts["facings"]
    counts["misplaced"] = counts["sure_misplaced"] = (counts["facings"] > 0) & (rng.random(SKUS) < 0.02)
    counts["availability"] = np.where(counts["facings"], Availability.PRESENT, Availability.MISSING)
    names, sort_key = {"store": f"store {store}", "shelf": f"shelf {shelf}"}, sort_key_of(taken_at, number)
    row = {"id": number, "owner": 1, "state": "succeeded", "message": "", "planogram": "plan", "taken_at": taken_at}
    states = {"ok": 90, "empty": int(is_missing.sum()), "wrong": 2, "unsure": 5, "not_visible": 0, "extra": 1}
    summary = {
        "scan_id": number,
        "day": taken_at.toordinal(),
        "is_trusted": bool(number % 50),
        "counts": counts.tobytes(),
    }
    keys = {f"{name}_key": value for name, value in names.items()}
    return row | names | {"sort_key": sort_key}, summary | states | keys | {"sort_key": sort_key}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--databases", nargs=2, metavar="URL")
    parser.add_argument("--stores", type=int, default=500)
    options, targets = parser.parse_args(), Targets()
    start = now().date() - timedelta(weeks=WEEKS[0], days=-1)
    with tempfile.TemporaryDirectory() as folder:
        urls = options.databases or [f"sqlite:///{folder}/{weeks}.db" for weeks in WEEKS]
        databases = [fill(url, options.stores, weeks) for url, weeks in zip(urls, WEEKS, strict=True)]
        for name, (build, query) in REPORTS.items():
            month = query.model_copy(update={"start": start})
            small, large = in_turns(*(partial(make_report, db, build, month) for db in databases), rounds=7)
            targets.note(f"{name}: ten times the items, times as long", large / small, f"{small:.2f} s", most=2)
    if targets.missed:
        sys.exit("Missed.")


if __name__ == "__main__":
    main()
