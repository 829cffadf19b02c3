"""Merging two SKUs that are one product."""

from sqlalchemy.orm import Session

from skulens.catalogue import barcodes
from skulens.catalogue.changes import Action, Change, Delta, Values, read_rows, values_of
from skulens.catalogue.edits import Author, editing
from skulens.catalogue.references import check_room
from skulens.catalogue.skus import require_sku, show_sku
from skulens.catalogue.tables import CHANGE_IDS, AliasRow, MemberRow, ReferenceRow, SkuRow
from skulens.core import limits
from skulens.core.database import Database
from skulens.core.problems import Conflict, Invalid
from skulens.history.schemas import Merged, MergeRequest
from skulens.receipts.service import Receipt
from skulens.scans.merges import follow_merges, note_merges


def merge_skus(db: Database, author: Author, receipt: Receipt, *, body: MergeRequest) -> Merged:
    """Merge one SKU into another as one change, and return the one that stays. Repeating a merge changes nothing."""
    with editing(db, author) as edit:
        source, target = (values_of(require_sku(edit.session, code)) for code in (body.source, body.into))
        change_id = None
        if source["code"] == body.source and source == target:
            raise Invalid("same_sku", f"{body.source!r} and {body.into!r} are one SKU already.")
        if source != target:
            if source["code"] != body.source:
                detail = f"{body.source!r} was merged into {source['code']!r}. Merge that, or undo the earlier merge."
                raise Conflict("sku_merged", detail, sku=source["code"])
            change = _plan(edit.session, source, target)
            change_id = CHANGE_IDS.show(*edit.apply(change))
            note_merges(edit.session, change)
        answer = receipt.keep(edit.session, Merged(**dict(show_sku(edit.session, target["id"])), change=change_id))
    follow_merges(db)
    return answer


def _plan(session: Session, source: Values, target: Values) -> Change:
    """Return the change that moves all that `source` has to `target`, and leaves its code as an alias."""
    aliases = read_rows(session, AliasRow, AliasRow.sku_id.in_([source["id"], target["id"]]))
    if len(aliases) >= limits.ALIASES:
        raise Conflict("merge_too_large", f"At most {limits.ALIASES:,} SKUs can be merged into one.")
    deltas = [
        Delta(SkuRow, target, _combined(source, target)),
        Delta(SkuRow, source, None),
        Delta(AliasRow, None, {"id": source["id"], "code": source["code"], "sku_id": target["id"]}),
        *(Delta.updating(AliasRow, alias, sku_id=target["id"]) for alias in aliases),
    ]

    moved, held = (read_rows(session, ReferenceRow, ReferenceRow.sku_id == sku["id"]) for sku in (source, target))
    check_room(session, target["id"], target["code"], [row["sha256"] for row in moved])
    pictures = {row["sha256"] for row in held}
    for row in moved:
        deltas.append(Delta(ReferenceRow, row, None if row["sha256"] in pictures else row | {"sku_id": target["id"]}))

    left, joined = (read_rows(session, MemberRow, MemberRow.sku_id == sku["id"]) for sku in (source, target))
    assortments = {row["assortment_id"] for row in joined}
    for row in left:
        deltas.append(Delta(MemberRow, row, None))
        if row["assortment_id"] not in assortments:
            deltas.append(Delta(MemberRow, None, row | {"sku_id": target["id"]}))
    return Change.to_sku(Action.SKU_MERGED, target, deltas)


def _combined(source: Values, target: Values) -> Values:
    """Return the fields of `target`, with the barcodes and the labels that it lacks, and a name if it has none."""
    by_code = [source["code"]] if barcodes.is_gtin(source["code"]) else []  # which lookups took for a barcode
    all_barcodes = barcodes.distinct([*target["barcodes"], *source["barcodes"], *by_code])
    labels = target["labels"] | {name: text for name, text in source["labels"].items() if name not in target["labels"]}
    if len(all_barcodes) > limits.BARCODES or len(labels) > limits.LABELS:
        limit = f"A SKU holds at most {limits.BARCODES} barcodes and {limits.LABELS} labels"
        raise Conflict("merge_too_large", f"{limit}, and these two have more. Remove some first.")
    takes_name = target["name"] == target["code"] and source["name"] != source["code"]
    return target | {"barcodes": all_barcodes, "labels": labels, "name": (source if takes_name else target)["name"]}
