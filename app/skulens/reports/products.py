"""The SKUs that a report's scans name, and which of them its filters ask for."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from skulens.catalogue.tables import SkuRow
from skulens.core.database import chunks
from skulens.core.text import name_key
from skulens.reports.schemas import ReportQuery
from skulens.reports.selection import Selection, Visits
from skulens.scans.tables import COUNT, UNKNOWN, SnapshotRow


class Product(NamedTuple):
    """A SKU as it is now or, if it is deleted, as a scan knew it."""

    code: str
    name: str
    labels: dict[str, str]
    barcodes: list[str]

    def label(self, name: str) -> str:
        """Return the value of a label, whatever the letter case of its name, or an empty text."""
        return next((value for own, value in self.labels.items() if name_key(own) == name_key(name)), "")


class Products:
    """The products of some scans, by rising row id. The unknown products are None."""

    def __init__(self, session: Session, selection: Selection, query: ReportQuery) -> None:
        self._ids, self._with_details = selection.skus, query.details
        found = _read(session, selection)
        self.all = [found.get(sku) for sku in self._ids.tolist()]
        wanted = defaultdict[str, set[str]](set)
        for name, _, value in (label.partition("=") for label in query.label):
            wanted[name_key(name)].add(name_key(value))

        def is_wanted(product: Product) -> bool:
            has_labels = all(name_key(product.label(name)) in values for name, values in wanted.items())
            return has_labels and query.sku in (None, product.code)

        self.is_filtered = bool(wanted or query.sku)
        self.is_wanted = np.array([bool(each and is_wanted(each)) for each in self.all], bool)

    def of(self, visits: Visits) -> NDArray[np.intp]:
        """Return the index of each count's product."""
        return np.searchsorted(self._ids, visits.counts["sku"])

    def wanted_in(self, visits: Visits) -> NDArray[np.bool_]:
        """Return whether each count is of a product that the filters ask for."""
        return self.is_wanted[self.of(visits)]

    def shelves_in(self, visits: Visits) -> list[int]:
        """Return the indices of the scans that count or expect such a product, which with no filter is all of them."""
        return np.unique(visits.of_count[self.wanted_in(visits) | (not self.is_filtered)]).tolist()  # type: ignore[no-any-return]

    def fields(self, index: int) -> dict[str, Any]:
        """Return the fields by which a row names a product."""
        product = self.all[index]
        assert product
        details = {"labels": product.labels, "barcodes": product.barcodes} if self._with_details else {}
        return {"sku": product.code, "name": product.name, **details}


def _read(session: Session, selection: Selection) -> dict[int, Product]:
    query, found = select(SkuRow.id, SkuRow.code, SkuRow.name, SkuRow.labels, SkuRow.barcodes), dict[int, Product]()
    for ids in chunks(selection.skus.tolist()):
        found |= {row.id: Product._make(row[1:]) for row in session.execute(query.where(SkuRow.id.in_(ids)))}
    deleted = set(selection.skus.tolist()) - found.keys() - {UNKNOWN}
    for visit in selection.visits:
        if not deleted:
            break
        if own := deleted.intersection(np.frombuffer(visit.counts, COUNT)["sku"].tolist()):
            names = session.get_one(SnapshotRow, visit.scan_id).names
            found |= {sku: Product(names[str(sku)][0], names[str(sku)][1], {}, []) for sku in own}
            deleted -= own
    return found
