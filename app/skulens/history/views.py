"""Changes as the API shows them: each side as values for programs, and the differences as text for people."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import InstrumentedAttribute, Session

from skulens.catalogue.changes import Change, Delta, Values
from skulens.catalogue.dates import write_date
from skulens.catalogue.skus import show_reference
from skulens.catalogue.tables import DATES, AliasRow, AssortmentRow, MemberRow, ReferenceRow, SkuRow
from skulens.core.database import chunks
from skulens.history.schemas import ChangeContent, Difference
from skulens.history.tables import ChangeRow

_SKU_FIELDS = ("name", "barcodes", "labels", "active", *DATES)


class Names:
    """The codes of the SKUs and the names of the assortments that some changes touch, as they were last known."""

    def __init__(self, session: Session, changes: Sequence[Change], unsaved: Mapping[int, str] | None = None) -> None:
        """`unsaved` has the codes of SKUs that only a dry run has created."""
        sku_ids, assortment_ids = set[int](), set[int]()
        for change in changes:
            sku_ids.update(sku for delta in change.deltas for sku in delta.sku_ids if sku != change.sku_id)
            members = (delta for delta in change.deltas if delta.table is MemberRow and not change.assortment)
            assortment_ids.update(delta.values["assortment_id"] for delta in members)
        self._codes = {sku: unsaved[sku] for sku in sku_ids if unsaved and sku in unsaved}
        self._codes |= _read(session, SkuRow.id, SkuRow.code, sku_ids - self._codes.keys())
        self._codes |= _read(session, ChangeRow.sku_id, ChangeRow.sku, sku_ids - self._codes.keys())
        self._names = _read(session, AssortmentRow.id, AssortmentRow.name, assortment_ids)
        deleted = assortment_ids - self._names.keys()
        self._names |= _read(session, ChangeRow.assortment_id, ChangeRow.assortment, deleted)

    def code(self, change: Change, sku_id: int) -> str:
        """Return the code of a SKU that a change touches."""
        return str(change.sku) if sku_id == change.sku_id else self._codes[sku_id]

    def assortment(self, assortment_id: int) -> str:
        """Return the name of an assortment that a SKU joins or leaves."""
        return self._names[assortment_id]


def describe(change: Change, names: Names, *, omitted: int = 0) -> ChangeContent:
    """Return what a change does. `omitted` counts the deltas that have been left out of it."""
    before, after = (_side(change, names, side) for side in ("before", "after"))
    subject = {"action": change.action, "sku": change.sku, "assortment": change.assortment}
    return ChangeContent(**subject, before=before, after=after, differences=differences(change, names), omitted=omitted)


def differences(change: Change, names: Names) -> list[Difference]:
    """Return each value that a change sets, with what it was."""
    found = []
    for delta in change.deltas:
        old, new = (_texts(change, names, delta, side) if side else {} for side in (delta.before, delta.after))
        picture = delta.values.get("sha256")
        found += [
            Difference(field=field, old=old.get(field), new=new.get(field), picture=picture)
            for field in old | new
            if old.get(field) != new.get(field)
        ]
    # A merge takes one SKU out of an assortment and puts the other in, which is no difference for the product.
    pairs = {(each.old, each.new) for each in found if each.field == "assortment"}
    return [each for each in found if not (change.sku and each.field == "assortment" and (each.new, each.old) in pairs)]


def _side(change: Change, names: Names, side: str) -> dict[str, Any] | None:
    """Return the values that a change touches, as they are `before` or `after` it."""
    shown: dict[str, Any] = {"sku": change.sku} if change.sku else {"name": change.assortment}
    for delta in change.deltas:
        values, table = getattr(delta, side), delta.table
        if _is_subject(change, delta):
            if values is None:
                return None
            shown |= _show_sku(values) if table is SkuRow else {"name": values["name"]}
        elif table is SkuRow:
            shown["from"] = values and _show_sku(values)
        else:
            listed = shown.setdefault(_list_of(change, delta), [])
            listed += _items(change, names, delta, values) if values else []
    return shown


def _is_subject(change: Change, delta: Delta) -> bool:
    return delta.table is AssortmentRow or (delta.table is SkuRow and delta.values["id"] == change.sku_id)


def _list_of(change: Change, delta: Delta) -> str:
    if delta.table is MemberRow:
        return "assortments" if change.sku else "skus"
    return "references" if delta.table is ReferenceRow else "aliases"


def _items(change: Change, names: Names, delta: Delta, values: Values) -> Iterator[object]:
    if delta.table is ReferenceRow:
        yield show_reference(values, names.code(change, values["sku_id"])).model_dump(mode="json")
    elif delta.table is MemberRow:
        yield names.assortment(values["assortment_id"]) if change.sku else names.code(change, values["sku_id"])
    elif values["code"]:
        yield values["code"]


def _show_sku(values: Values) -> dict[str, Any]:
    return {"sku": values["code"], **{field: values[field] for field in _SKU_FIELDS}}


def _texts(change: Change, names: Names, delta: Delta, values: Values) -> dict[str, str | None]:
    """Return one side of a delta as text, by what a person calls each field."""
    stays = bool(delta.before and delta.after)
    if delta.table is AssortmentRow:
        return {"name": values["name"]}
    if delta.table is AliasRow:
        return {"alias": values["code"]}
    if delta.table is MemberRow:
        return {"assortment" if change.sku else "SKU": str(next(_items(change, names, delta, values)))}
    dates = {field.replace("_", " "): write_date(field, values[field]) for field in DATES}
    if delta.table is ReferenceRow:
        code = names.code(change, values["sku_id"])
        if not stays:
            return {"picture": (values["filename"] or "unnamed") + ("" if code == change.sku else f", under {code}")}
        fields = {"SKU": code, "kind": values["kind"], "group": values["group"], **dates}
        fields["check"] = "it is right" if values["confirmed"] else None
        return {f"picture's {field}": text for field, text in fields.items()}
    if not _is_subject(change, delta):
        return {"SKU": f"{values['code']}, {values['name']}"}
    active = ("yes" if stays else None) if values["active"] else "no"
    fields = {"code": values["code"] if stays else None, "name": values["name"], "active": active}
    labels = {f"label {name}": value for name, value in values["labels"].items()}
    return fields | {"barcodes": ", ".join(values["barcodes"]) or None} | labels | dates


def _read(
    session: Session, ids: InstrumentedAttribute[Any], texts: InstrumentedAttribute[Any], wanted: Collection[int]
) -> dict[int, str]:
    """Return one column's text by the ids in another. Of several rows with one id, the newest counts."""
    query = select(ids, texts).order_by(ids.class_.id)
    pages: Iterable[Any] = (session.execute(query.where(ids.in_(chunk))) for chunk in chunks(list(wanted)))
    return {number: text for page in pages for number, text in page}
