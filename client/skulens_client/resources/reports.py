"""The methods of `client.reports`."""

from datetime import date
from typing import Any, Literal, TypedDict, Unpack

from skulens_client.resources.base import Resource
from skulens_client.results import AvailabilityRow, ComplianceRow, MisplacedRow, Report, ShareRow, ShelfRow
from skulens_client.results.reports import Row

_PARAMETER_NAMES = {"start": "from", "end": "to"}


class Filters(TypedDict, total=False):
    """What every report takes. `label` is such as `brand=Korvia`, and the period is by default the last 30 days."""

    start: date | str | None
    end: date | str | None
    store: str | None
    shelf: str | None
    sku: str | None
    label: str | list[str] | None
    interval: Literal["day", "week", "month"]
    details: bool


class Reports(Resource):
    """Figures across stores, from the newest scan of each shelf."""

    _ROUTE = "/v1/reports"

    def share(
        self, *, by: str = "sku", measure: Literal["facings", "area"] = "facings", **filters: Unpack[Filters]
    ) -> Report[ShareRow]:
        """Return the share of shelf of each SKU, or of each value of the label that `by` names."""
        return self._report("share", ShareRow, by=by, measure=measure, **filters)

    def availability(
        self, *, state: Literal["missing", "unsure", "present"] | None = None, **filters: Unpack[Filters]
    ) -> Report[AvailabilityRow]:
        """Return whether each store has each SKU that it should, the missing first."""
        return self._report("availability", AvailabilityRow, state=state, **filters)

    def misplaced(self, **filters: Unpack[Filters]) -> Report[MisplacedRow]:
        """Return the SKUs that stand where they do not belong."""
        return self._report("misplaced", MisplacedRow, **filters)

    def compliance(self, **filters: Unpack[Filters]) -> Report[ComplianceRow]:
        """Return how well each store follows its planograms, the worst first."""
        return self._report("compliance", ComplianceRow, **filters)

    def shelves(self, **filters: Unpack[Filters]) -> Report[ShelfRow]:
        """Return the figures of each shelf, with the scan behind them."""
        return self._report("shelves", ShelfRow, **filters)

    def _report(self, kind: str, row: type[Row], /, **filters: Any) -> Report[Row]:
        path = self._path(kind)
        params = {_PARAMETER_NAMES.get(name, name): value for name, value in filters.items()}
        page = self._connection.request("GET", path, params=params)
        # Later pages keep the first one's period, even if midnight passes before they are read.
        params |= {"from": page["from"], "to": page["to"]}
        return Report.from_page(page, lambda: map(row.model_validate, self._connection.items_from(page, path, params)))
